"""Chat Completions: the wire format of OpenAI and of the servers compatible with it."""
