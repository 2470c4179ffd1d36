"""The service: HTTP, the use cases, the gallery and the command line."""
