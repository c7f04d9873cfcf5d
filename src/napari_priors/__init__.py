"""Denoise, inpaint and synthesize images with statistical models."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that napari starts no slower.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
