"""Axes, the tile grid, threads, progress and cancelling."""
