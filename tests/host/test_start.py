import subprocess
import sys

SLOW_LIBRARIES = {"aiohttp", "httpx", "pydantic", "mcp", "keyring", "click", "PIL", "pypdfium2", "ddgs"}


def test_the_host_starts_without_importing_a_slow_library():
    """Each of them would delay the first reply by tens or hundreds of milliseconds."""
    code = "import sys, catagent.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-c", code], text=True).split()
    assert "catagent.server" in loaded
    assert not SLOW_LIBRARIES.intersection(loaded)
