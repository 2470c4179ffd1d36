"""The reports that evaluations produce, and the code that writes them."""
