"""The API's definition, and the programs that derive files from it."""
