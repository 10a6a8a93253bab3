"""Persistent state: the database, the workspace files and the keyring."""
