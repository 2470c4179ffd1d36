"""From aligned views of a face to the vectors that describe it."""
