"""Moved to clusters.schedulers.demand."""

from clusters.schedulers.demand import Demand

__all__ = ["Demand"]
