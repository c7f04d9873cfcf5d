"""Statistical models of images, one folder each."""
