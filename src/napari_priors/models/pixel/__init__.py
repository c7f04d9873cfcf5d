"""Independent pixels."""
