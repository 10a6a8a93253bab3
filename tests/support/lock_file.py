"""How requirements.lock is made. It pins one set of versions for every system and Python version."""


def command(python, output):
    """Run it in the checkout. Versions already in `output` are kept where pyproject.toml allows them."""
    return [
        *(python, "-m", "uv", "pip", "compile", "pyproject.toml", "--quiet", "--all-extras"),
        *("--universal", "--python-version", "3.11", "--no-annotate", "--output-file", output),
        *("--custom-compile-command", "python3 tests/run.py lock"),
    ]
