"""What the HTTP fronts share: keys, admission, threads, request bodies and errors."""
