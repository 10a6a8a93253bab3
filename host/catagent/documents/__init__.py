"""Converts files to what a model can take: documents to text, and images to a common format and size."""
