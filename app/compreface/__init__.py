"""CompreFace's REST API under /api/v1, as a thin layer over kedface's own use cases."""
