"""Reading and installing userscripts."""
