"""The Inpaint dock."""
