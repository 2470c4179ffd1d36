"""From an uploaded photo or clip to its faces, within the limits on size and memory."""
