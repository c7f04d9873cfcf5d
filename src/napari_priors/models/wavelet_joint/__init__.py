"""Portilla and Simoncelli's joint statistics."""
