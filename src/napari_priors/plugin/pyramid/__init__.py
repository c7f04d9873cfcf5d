"""The Pyramid dock."""
