"""Conversations and the turn loop."""
