"""What hived does, with no knowledge of transports or protobuf. `engine.Engine` puts the parts together."""
