"""Machines. This app makes decisions true on the clusters, and keeps a snapshot of each."""
