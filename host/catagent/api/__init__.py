"""The methods that the browser may call, and who may call them."""
