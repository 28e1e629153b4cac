"""`tfci.yaml`, the layers, and the settings that they resolve to."""
