"""The Local orientation dock."""
