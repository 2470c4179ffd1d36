"""Decoding, geometry and alignment."""
