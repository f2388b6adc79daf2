from files.models.bookmarks import Bookmark
from files.models.operations import Operation
from files.models.transfers import Upload
from files.models.trash import TrashEntry

__all__ = ["Bookmark", "Operation", "TrashEntry", "Upload"]
