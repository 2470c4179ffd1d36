"""Synthetic occlusions, camera effects and degradations, used only to train and evaluate."""
