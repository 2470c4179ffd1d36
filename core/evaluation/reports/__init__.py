"""What an evaluation found, and how it is written."""
