"""The napari-priors command."""
