"""The native host behind the CAT.agent API."""

__version__ = "0.2.0"
