"""The Model Context Protocol: the user's servers, and their tools in conversations."""
