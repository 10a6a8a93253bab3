"""Connects to the user's Model Context Protocol (MCP) servers, and manages their settings."""
