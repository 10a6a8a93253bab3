"""Registers the host with browsers, checks the installation, and starts a browser for trying scripts."""
