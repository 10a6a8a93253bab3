"""The Chat Completions API, which OpenAI and many compatible servers use."""
