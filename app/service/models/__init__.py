"""Loading models, and moving a gallery from one model to another."""
