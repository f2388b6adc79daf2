from storage.models.quotas import QuotaCheck, Reading
from storage.models.scans import Scan
from storage.models.settings import FileSystem, StorageSettings

__all__ = ["FileSystem", "QuotaCheck", "Reading", "Scan", "StorageSettings"]
