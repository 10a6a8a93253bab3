"""Sends requests to language models. Each API format has its own package under `wires`."""
