"""hived beside Chroma and LanceDB."""
