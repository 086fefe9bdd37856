"""Sources of frames, and one module per result format."""
