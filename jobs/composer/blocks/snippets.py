"""A site's own snippets, each with typed parameters."""

import shlex
from typing import Any

from django import forms

from clusters.schedulers.scripts import Reading
from jobs.composer.blocks.base import Block, LineField
from jobs.composer.context import ComposerContext
from jobs.models import Snippet


def parameter_field(parameter: dict[str, Any]) -> forms.Field:
    common = {"label": parameter.get("label", parameter["name"]), "initial": parameter.get("default")}
    match parameter["type"]:
        case "integer":
            return forms.IntegerField(min_value=parameter.get("min"), max_value=parameter.get("max"), **common)
        case "choice":
            return forms.ChoiceField(choices=[(choice, choice) for choice in parameter.get("choices", [])], **common)
        case "boolean":
            return forms.BooleanField(required=False, **common)
        case _:
            return LineField(**common)


class SiteSnippet(Block):
    def __init__(self, context: ComposerContext, data: Any, snippet: Snippet) -> None:
        self.name, self.title, self.description = f"site-{snippet.slug}", snippet.title, snippet.description
        super().__init__(context, data)
        self.snippet = snippet
        self.fields |= {parameter["name"]: parameter_field(parameter) for parameter in snippet.parameters}

    def write(self, reading: Reading) -> str:
        function = self.snippet.slug.replace("-", "_")
        values = {name: int(value) if isinstance(value, bool) else value for name, value in self.cleaned_data.items()}
        variables = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())
        return (
            f"apply_{function}() {{\n{variables}{self.snippet.apply.strip()}\n}}\n"
            f"restore_{function}() {{\n{self.snippet.restore.strip()}\n}}\n"
            f"apply_until_exit apply_{function} restore_{function}\n"
        )
