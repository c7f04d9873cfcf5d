"""Finds holes, cuts out what lies around them, and lays the fills over the image."""
