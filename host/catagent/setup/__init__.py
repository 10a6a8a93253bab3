"""Registering the host with browsers, and starting one."""
