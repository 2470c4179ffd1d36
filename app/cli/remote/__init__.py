"""Commands that call a running service over HTTP, and need a key."""
