"""Skills: reading packages, installing them, running their scripts and offering them to models."""
