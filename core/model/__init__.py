"""What training makes and the service loads."""
