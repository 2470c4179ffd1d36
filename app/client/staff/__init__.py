"""Enrolling people from folders and staff lists, and keeping a collection in step with a list."""
