"""What the protocols of the two papers share: splits, features, and the methods compared."""
