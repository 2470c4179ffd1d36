"""API keys: who is calling, what they may reach, and how often."""
