"""Reads skill packages, installs them, stores their settings and runs their scripts."""
