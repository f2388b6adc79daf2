"""The audit log. `changes` works out a row's old and new values, and `append_only` keeps events from being altered."""
