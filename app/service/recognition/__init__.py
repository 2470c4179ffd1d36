"""The calls that decide who a face is: identify, verify and track."""
