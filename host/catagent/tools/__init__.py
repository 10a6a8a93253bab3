"""The tools that every persistent conversation has."""
