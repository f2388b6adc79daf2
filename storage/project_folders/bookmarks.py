from typing import Any

from django.dispatch import receiver

from clusters.models import Login
from files.bookmarks import Shortcut, gathering
from storage.models import ProjectFolder


@receiver(gathering)
def project_folders_of(login: Login, **kwargs: Any) -> list[Shortcut]:
    folders = ProjectFolder.objects.open_to(login.user).filter(cluster=login.cluster)
    return [Shortcut(name, path, is_own=False) for name, path in folders.values_list("project__name", "path")]
