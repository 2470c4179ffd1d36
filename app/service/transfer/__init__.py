"""Moving data in and out as files: export, import, backup and restore."""
