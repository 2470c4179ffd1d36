"""Drawn occlusions, cameras and degradations, for training and evaluation alone."""
