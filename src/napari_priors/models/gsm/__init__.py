"""Gaussian scale mixtures of pyramid neighbourhoods."""
