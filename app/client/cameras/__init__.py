"""`kedface watch`, which reads a camera's frames and reports each person's visit once."""
