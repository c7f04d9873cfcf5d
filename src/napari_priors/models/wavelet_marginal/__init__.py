"""Independent, heavy-tailed pyramid coefficients."""
