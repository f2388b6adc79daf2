from storage.models.project_folders import ProjectFolder
from storage.models.quotas import QuotaCheck, Reading
from storage.models.scans import Scan
from storage.models.settings import FileSystem, StorageSettings
from storage.models.sharing import Share

__all__ = ["FileSystem", "ProjectFolder", "QuotaCheck", "Reading", "Scan", "Share", "StorageSettings"]
