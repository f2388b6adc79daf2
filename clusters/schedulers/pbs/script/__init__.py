"""Reads a job script as qsub does, and changes one directive at a time without disturbing another byte."""
