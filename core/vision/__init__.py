"""From the bytes of a photo to aligned face crops."""
