"""Conversations as data: their histories, their quotas, and which of them have a turn running."""
