"""From projected faces to calibrated scores."""
