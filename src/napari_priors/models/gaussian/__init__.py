"""The stationary Gaussian model."""
