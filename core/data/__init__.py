"""Labelled photos on disk: a folder per person, a CSV manifest, and the public sets."""
