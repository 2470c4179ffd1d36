"""The web console: static files that call the same HTTP API as any other client."""
