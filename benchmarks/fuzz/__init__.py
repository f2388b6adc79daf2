"""Fuzzes the portal's own parsers. `__main__` has the usage, and `targets` the table."""
