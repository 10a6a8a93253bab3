"""Frames, packets and calls between the host and the browser. See docs/protocol.md."""
