"""Models that compare an image's patches with one another."""
