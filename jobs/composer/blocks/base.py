import re
import shlex
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.utils.functional import Promise
from django.utils.translation import gettext as _

from clusters.schedulers.scripts import Reading
from jobs.composer.context import ComposerContext
from jobs.composer.markers import Marked

MONO = {"class": "mono", "spellcheck": "false", "autocapitalize": "none"}


class Block(forms.Form):
    """A form whose answers become one marked block of bash. What people type is quoted, commands excepted."""

    name: str
    title: str | Promise = ""
    description: str | Promise = ""
    goes_last: ClassVar[bool] = False
    """After the person's own commands, instead of before them."""
    uses_folder: ClassVar[bool] = False

    def __init__(self, context: ComposerContext, data: Any = None) -> None:
        super().__init__(data, prefix=self.name, use_required_attribute=False)
        for field in self.fields.values():
            field.error_messages["required"] = _("Fill this in, and the block appears in the script.")
        self.context, self.shell = context, context.dialect.job_shell

    def write(self, reading: Reading) -> str:
        raise NotImplementedError

    def to_marker(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}

    def from_marker(self, marked: Marked) -> dict[str, Any]:
        return {name: marked.settings.get(name, "") for name in self.fields}

    def also_set(self, reading: Reading) -> dict[str, object]:
        """Fields of the first component that go with this block."""
        return {}


class LineField(forms.CharField):
    def __init__(self, label: Any, **kwargs: Any) -> None:
        kwargs = {"max_length": 2000, "widget": forms.TextInput(MONO), **kwargs}
        super().__init__(label=label, **kwargs)

    def validate(self, value: str) -> None:
        super().validate(value)
        if re.search(r"[\r\n]", value):
            raise ValidationError(_("This must be one line."))


class WordsField(LineField):
    """Names divided by spaces; one that holds a space goes in quotes."""

    def run_validators(self, value: str) -> None:
        super().run_validators(value)  # The length first: shlex is slow on long text.
        try:
            shlex.split(value)
        except ValueError:
            raise ValidationError(_("A quote is not closed.")) from None


def quote_path(path: str) -> str:
    """Only a leading ~ keeps its meaning."""
    return "~/" + shlex.quote(path[2:]) if path.startswith("~/") else shlex.quote(path)


def quote_words(text: str) -> str:
    return " ".join(map(shlex.quote, shlex.split(text)))


def quote_pattern(pattern: str) -> str:
    """A path in which * and ? keep their meaning too."""
    home, rest = (pattern[:2], pattern[2:]) if pattern.partition("/")[0] == "~" else ("", pattern)
    return home + "".join(part if part in "*?" else shlex.quote(part) for part in re.split(r"([*?])", rest))
