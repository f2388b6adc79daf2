"""Measurements of the running portal; docs/performance.md has the current figures."""
