"""Opening the service, its background work, and its status."""
