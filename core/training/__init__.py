"""Fits a model to labelled photos. The people in them need not be in any gallery."""
