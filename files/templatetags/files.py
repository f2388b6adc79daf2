import uuid

from django import template
from django.urls import reverse
from django.utils.translation import gettext as _

from clusters.models import Cluster
from clusters.ssh.sftp import Entry
from core import lossless
from core.widgets import CodeEditor
from files import jupyter
from files.paths import RemotePath
from files.previews.document import MAX_EDITED_BYTES

register = template.Library()
register.filter("offers_jupyter", jupyter.is_offered)
register.simple_tag(uuid.uuid4, name="new_key")


@register.filter
def legible(name: object) -> str:
    return lossless.legible(str(name))


@register.simple_tag
def file_editor(text: str, cluster: Cluster, place: RemotePath | None) -> str:
    """It has no place if the path that the text was sent to is refused."""
    widget = CodeEditor(file_name=place.name if place else "", advice=reverse("compose-advice", args=[cluster.slug]))
    attributes = {"aria-label": _("Text")}
    if place:
        attributes |= {"data-kept-as": place.get_absolute_url(), "data-folder": place.parent.path}
    return widget.render("text", text, attributes)


@register.filter
def fits_the_editor(entry: Entry) -> bool:
    return entry.size <= MAX_EDITED_BYTES
