"""Requests to addresses that scripts, skills and models choose."""
