"""The data types that all layers share: messages, histories and stream events."""
