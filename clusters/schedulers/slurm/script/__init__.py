"""Reads a job script as sbatch does, and changes one directive at a time without disturbing another byte."""
