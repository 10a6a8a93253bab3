"""Ways to ask a model: a module per wire format, and what they share."""
