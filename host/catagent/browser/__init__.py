"""What the host does inside the browser: acting in tabs, and running code in sandboxes."""
