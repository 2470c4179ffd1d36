"""Commands that run the service, or work directly on its database. They need no key."""
