"""Makes each cluster agree with what was decided, then proves that it does."""
