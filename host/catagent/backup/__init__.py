"""Exports and imports catagent's own backups, and imports ScriptCat's."""
