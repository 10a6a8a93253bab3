"""Scheduled tasks: editing them, finding when they are due, and running them."""
