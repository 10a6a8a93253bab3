"""Backups: our own, and ScriptCat's."""
