"""The HTTP API. Routes translate to and from the use cases, and hold no SQL or mathematics."""
