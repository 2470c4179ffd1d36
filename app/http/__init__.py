"""What the HTTP fronts share: keys, limits, request bodies and errors."""
