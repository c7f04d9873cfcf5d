"""Linear transforms of images."""
