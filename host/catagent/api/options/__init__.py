"""The methods of the options page. No script may call them."""
