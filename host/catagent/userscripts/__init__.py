"""Reads, installs and updates userscripts."""
