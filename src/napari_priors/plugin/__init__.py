"""What napari's manifest points at: docks, readers, writers and samples."""
