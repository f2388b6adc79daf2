"""Submits jobs and decides access while breaking things, and judges by the scheduler's own records.

Usage, as root: .venv/bin/python -m benchmarks.faults --help
"""
