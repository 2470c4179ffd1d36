"""The way from a photo to a decision, which serving, training and evaluation all use."""
