"""The tools that a model can call: built-in ones, those of MCP servers, and skills."""
