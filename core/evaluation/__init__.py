"""Protocols that measure methods on labelled photos, and the reports that they write."""
