"""The queries, in one module for each table. Each takes an open connection."""
