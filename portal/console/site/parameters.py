"""A snippet's parameters: the site file's check of them, and a group of fields for each."""

from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from jobs.composer.blocks.base import MONO
from jobs.composer.blocks.snippets import parameter_field
from portal.site_file.mistakes import SiteFileError
from portal.site_file.schema import SnippetKeys

Parameter = dict[str, Any]

MOST = 30
KEYS = ("name", "label", "type", "default", "min", "max", "choices")
TYPES = {"text": _("Text"), "integer": _("Whole number"), "choice": _("Choice"), "boolean": _("Yes or no")}
validate_variable = RegexValidator(
    r"\A[a-z_][a-z0-9_]*\Z", _("Use lower-case letters, digits and underscores, and do not start with a digit.")
)


def check_parameters(parameters: Any) -> None:
    try:
        SnippetKeys.model_validate({"parameters": parameters})
    except pydantic.ValidationError as error:
        raise ValidationError({"parameters": str(SiteFileError.of(error.errors()[0]))}) from None
    names = [parameter["name"] for parameter in parameters]
    if len(set(names)) < len(names):
        raise ValidationError({"parameters": _("Two parameters have the same variable.")})
    if any(one["min"] > one["max"] for one in parameters if {"min", "max"} <= one.keys()):
        raise ValidationError({"parameters": _("A parameter's minimum is above its maximum.")})


def new_fields() -> dict[str, forms.Field]:
    return {
        "name": forms.CharField(
            label=_("Variable"),
            max_length=100,
            required=False,
            validators=[validate_variable],
            widget=forms.TextInput(MONO),
        ),
        "label": forms.CharField(label=_("Label"), max_length=200, required=False),
        "type": forms.ChoiceField(label=_("Type"), choices=list(TYPES.items()), required=False),
        "default": forms.CharField(label=_("Default"), max_length=2000, required=False),
        "min": forms.IntegerField(label=_("Minimum"), required=False),
        "max": forms.IntegerField(label=_("Maximum"), required=False),
        "choices": forms.CharField(
            label=_("Choices, one a line"), max_length=10000, required=False, widget=forms.Textarea({"rows": 3})
        ),
    }


def as_typed(parameter: Parameter) -> dict[str, Any]:
    default = parameter.get("default", "")
    return {
        "name": parameter["name"],
        "label": parameter.get("label", ""),
        "type": parameter["type"],
        "default": str(int(default) if isinstance(default, bool) else default),
        "min": parameter.get("min"),
        "max": parameter.get("max"),
        "choices": "\n".join(map(str, parameter.get("choices", []))),
    }


def from_typed(typed: dict[str, Any]) -> Parameter:
    """Only what its type uses. Raises ValidationError, by field."""
    parameter = {"name": typed["name"], "label": typed["label"], "type": typed["type"] or "text"}
    if typed["type"] == "integer":
        parameter |= {"min": typed["min"], "max": typed["max"]}
    if typed["type"] == "choice":
        parameter["choices"] = [line.strip() for line in typed["choices"].splitlines() if line.strip()]
        if not parameter["choices"]:
            raise ValidationError({"choices": _("Give at least one choice.")})
    parameter = {key: value for key, value in parameter.items() if value not in ("", None)}
    if typed["default"]:
        parameter["default"] = _read_default(parameter, typed["default"])
    return parameter


def _read_default(parameter: Parameter, text: str) -> Any:
    if parameter["type"] == "boolean" and text not in ("0", "1"):
        raise ValidationError({"default": _("Write 1 for yes, or 0 for no.")})
    try:
        return parameter_field(parameter).clean(text)
    except ValidationError as error:
        raise ValidationError({"default": error.messages}) from None
