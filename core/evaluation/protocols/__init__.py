"""Each module runs one protocol on labelled photos and returns a report."""
