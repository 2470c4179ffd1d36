"""Arrays in, arrays out: the recognition pipeline, its training and its evaluation."""
