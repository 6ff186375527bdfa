"""The interfaces: gRPC, REST, MCP and the console. Each is a thin adapter over `hived.api`."""
