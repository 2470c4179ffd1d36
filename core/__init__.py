"""Arrays in, arrays out: vision, features, the KED classifier, training and evaluation."""
