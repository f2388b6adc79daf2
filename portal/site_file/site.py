"""The `[site]` table. Its logo is a data URL. Only the command also takes a path, so no upload names a local file."""

from pathlib import Path

from django.core.exceptions import ValidationError

from accounts.models import Site
from portal.branding import logos
from portal.site_file.merging import Load
from portal.site_file.mistakes import SiteFileError
from portal.site_file.tables import Table


def load_site_table(load: Load, table: Table) -> None:
    values = dict(table)
    if "logo" in values:
        try:
            values["logo"] = logos.keep_data_url(values["logo"])
        except ValidationError as error:
            raise SiteFileError("site.logo", error.messages[0]) from None
    load.merge("site", Site.objects.select_for_update().first() or Site(), values)


def with_logo_read(document: Table, folder: Path) -> Table:
    """A relative path starts at the site file's `folder`."""
    site = document.get("site")
    path = site.get("logo") if isinstance(site, dict) else None
    if not (site and path and isinstance(path, str)) or path.startswith("data:"):
        return document
    file = folder / path
    if not file.is_file():
        raise SiteFileError("site.logo", f"expected the path of a picture, but there is no file {file}")
    with file.open("rb") as picture:
        content = picture.read(logos.MAX_BYTES + 1)
    if not content:
        raise SiteFileError("site.logo", f"expected a picture, but {file} is empty")
    return {**document, "site": site | {"logo": logos.as_data_url(content)}}
