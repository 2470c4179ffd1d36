"""From labelled photos to a model. The people in them need not be in any gallery."""
