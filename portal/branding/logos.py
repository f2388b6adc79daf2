"""Logos are kept in the database, so that backups hold them and every machine has them."""

import base64
import hashlib
import re
from io import BytesIO

from defusedxml import ElementTree
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _
from PIL import Image

from accounts.models import Logo

MAX_BYTES = 512 * 1024
MAX_PIXELS_A_SIDE = 4096
SVG = "{http://www.w3.org/2000/svg}"
DATA_URL = re.compile(r"data:[\w/+.-]*;base64,(.*)", re.DOTALL)


def keep(content: bytes) -> str:
    """Gives the name by which `Site.logo` refers to it. The kind of picture is read from its bytes."""
    if len(content) > MAX_BYTES:
        raise ValidationError(_("A logo may be at most 512 KiB. Save it at a smaller size."))
    is_markup = content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")
    media_type = _check_drawing(content) if is_markup else _check_bitmap(content)
    name = hashlib.sha256(content).hexdigest()[:16]
    Logo(name=name, media_type=media_type, content=content, kept_at=timezone.now()).save()
    return name


def keep_data_url(text: str) -> str:
    """As `keep`, for the form that a logo has in the API and in a site file. No text is no logo."""
    if not text:
        return ""
    try:
        found = DATA_URL.fullmatch(text.strip())
        content = base64.b64decode("".join(found[1].split()), validate=True) if found else b""
    except ValueError:
        content = b""
    if not content:
        raise ValidationError(_("Give the logo as a data URL, which starts like data:image/png;base64,"))
    return keep(content)


def data_url_of(name: str) -> str:
    logo = Logo.objects.filter(name=name).first()
    return as_data_url(bytes(logo.content), logo.media_type) if logo else ""


def as_data_url(content: bytes, media_type: str = "") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _check_bitmap(content: bytes) -> str:
    try:
        with Image.open(BytesIO(content), formats=["PNG", "JPEG", "WEBP"]) as picture:
            if max(picture.size) > MAX_PIXELS_A_SIDE:
                raise Image.DecompressionBombError
            picture.load()
            # Pillow calls a camera's JPEG with several frames MPO, which browsers do not know.
            return {"PNG": "image/png", "WEBP": "image/webp"}.get(picture.format or "", "image/jpeg")
    except Image.DecompressionBombError:
        raise ValidationError(_("A logo may be at most 4096 pixels wide and high.")) from None
    except (OSError, SyntaxError, ValueError):
        raise _not_a_picture() from None


def _check_drawing(content: bytes) -> str:
    """This is for a clear answer. What makes any drawing harmless is the policy under which it is served."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError):
        raise _not_a_picture() from None
    if root.tag != f"{SVG}svg":
        raise _not_a_picture()
    for element in root.iter():
        if element.tag.rpartition("}")[2] == "script" or any(name.startswith("on") for name in element.attrib):
            raise ValidationError(_("This SVG file holds a script. Save it as plain SVG, or as PNG."))
    return "image/svg+xml"


def _not_a_picture() -> ValidationError:
    return ValidationError(_("This file is not a picture, or it is damaged. Choose a PNG, JPEG, WebP or SVG file."))
