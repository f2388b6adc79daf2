"""Compiles the translations, and puts them and the templates inside the `portal` package of a wheel."""

from pathlib import Path
from typing import Any

import polib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        files = {"templates": "portal/templates"}
        for source in Path(self.root).glob("locale/*/LC_MESSAGES/*.po"):
            compiled = source.with_suffix(".mo")
            polib.pofile(str(source)).save_as_mofile(str(compiled))
            files[str(compiled)] = f"portal/{compiled.relative_to(self.root)}"
        if version != "editable":
            build_data["force_include"].update(files)
