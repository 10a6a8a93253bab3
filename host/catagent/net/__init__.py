"""Connections to the outside: addresses, the HTTP transport, and calls to the browser."""
