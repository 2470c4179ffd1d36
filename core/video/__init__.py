"""Decoding video, and following faces through its frames."""
