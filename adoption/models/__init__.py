from adoption.models.imports import Arrivals, Import

__all__ = ["Arrivals", "Import"]
