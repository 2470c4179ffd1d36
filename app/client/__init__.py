"""What the commands that call a running service over HTTP do."""
