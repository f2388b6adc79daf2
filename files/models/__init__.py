from files.models.transfers import Upload

__all__ = ["Upload"]
