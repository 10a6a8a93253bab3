"""Runs a turn: requests to the model, tool calls, attachments and compaction."""
