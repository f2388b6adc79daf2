"""Plain words for what a scheduler or a connection says."""
