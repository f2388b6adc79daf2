"""Form widgets that several apps use."""

import json
from typing import Any

from django import forms
from django.forms.widgets import Script
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

# Django's own message speaks of a "slug", which no page does.
SHORT_NAME_ERRORS = {"invalid": gettext_lazy("Use only the letters a to z, digits, - and _, with no spaces.")}


class CodeEditor(forms.Textarea):
    """A textarea that the browser turns into an editor. The page's head needs `{{ form.media }}`.

    `file_name` chooses the highlighting. `advice` is the address that completes and checks a job script.
    Without it, the editor takes the `data-advice` of an option that is chosen in its form.
    """

    class Media:
        css = {"all": ["editor/editor.css"]}
        js = [Script("editor/field.js", type="module")]

    def __init__(self, attrs: dict[str, Any] | None = None, *, file_name: str = "script.sh", advice: str = "") -> None:
        plain = {"class": "mono", "wrap": "off", "spellcheck": "false", "autocapitalize": "none"}
        super().__init__(plain | {"data-editor": file_name, "data-advice": advice} | (attrs or {}))

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        phrases = json.dumps(_editor_phrases(), ensure_ascii=False)
        return super().get_context(name, value, {"data-phrases": phrases} | (attrs or {}))


def _editor_phrases() -> dict[str, str]:
    """By the English that CodeMirror, or our own script, asks for. It puts a number in the place of `$`."""
    return {
        "Undo": _("Undo"),
        "Redo": _("Redo"),
        "Find": pgettext("editor", "Find"),
        "Replace": pgettext("editor", "Replace with"),
        "next": pgettext("editor", "Next"),
        "previous": pgettext("editor", "Previous"),
        "match case": pgettext("editor", "Match case"),
        "regexp": pgettext("editor", "Regular expression"),
        "by word": pgettext("editor", "Whole words"),
        "replace": pgettext("editor", "Replace"),
        "replace all": pgettext("editor", "Replace all"),
        "close": _("Close"),
        "current match": pgettext("editor", "Current match"),
        "on line": pgettext("editor", "on line"),
        "replaced match on line $": pgettext("editor", "Replaced the match on line $"),
        "replaced $ matches": pgettext("editor", "Matches replaced: $"),
        "Go to line": pgettext("editor", "Go to line"),
        "go": _("Go"),
        "Completions": pgettext("editor", "Suggestions"),
        "Control character": pgettext("editor", "Control character"),
        "Selection deleted": pgettext("editor", "Selection deleted"),
        "Fold line": pgettext("editor", "Hide this block"),
        "Unfold line": pgettext("editor", "Show this block"),
        "Folded lines": pgettext("editor", "Hidden lines"),
        "Unfolded lines": pgettext("editor", "Shown lines"),
        "to": pgettext("editor, between two line numbers", "to"),
        "Hidden lines: $": pgettext("editor", "Hidden lines: $"),
        "Restored": _("This text has changes that you have not saved."),
        "Discard": _("Discard them"),
    }
