"""The implementation of the commands that call a running service over HTTP."""
