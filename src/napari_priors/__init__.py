"""Denoise, inpaint and synthesize images with statistical models."""

import lazy_loader

from napari_priors.engine.imports import importing

# The names are listed in __init__.pyi and imported on first use, so that napari starts no slower.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)
    with importing():
        globals()[name] = _load(name)
    return globals()[name]
