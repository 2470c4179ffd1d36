"""What `kedface enroll`, `identify` and `verify` do: they call a running service over HTTP."""
