"""One exchange with the composer's page: a draft, what was done to it, and all that the page then shows."""

import hashlib
import uuid
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.schedulers.scripts import Problem, Reading, Severity
from clusters.shell import ClusterError
from clusters.words import trouble
from core import lossless
from jobs.composer import markers, sources
from jobs.composer.blocks import all_blocks
from jobs.composer.checks import script_checks
from jobs.composer.checks.live_checks import Outlook, check_live
from jobs.composer.checks.messages import describe
from jobs.composer.checks.schedulers import form_for, rules_of
from jobs.composer.composition import Composer
from jobs.composer.next_run import review
from jobs.models import Draft, Job
from jobs.submission import script_text
from jobs.submission.services import submit_job

LIVE_CODES = ("missing_folder",)


class DraftForm(forms.Form):
    """What the page sends with everything."""

    draft = forms.UUIDField(required=False)
    opened_at = forms.DateTimeField(required=False)
    page = forms.UUIDField(required=False)
    script_name = forms.CharField(required=False)
    folder = forms.CharField(required=False, max_length=1024)
    component = forms.IntegerField(required=False, min_value=0)


class DraftEditor:
    def __init__(self, composer: Composer, draft: Draft, component: int = 0) -> None:
        self.composer, self.context, self.draft, self._component = composer, composer.context, draft, component
        self.errors: dict[str, str] = {}
        """By the name of a field, or under "" for the page as a whole."""
        self.converted = False
        self.outlook: Outlook | None = None
        self.failure = ""
        """Why the script that was asked for could not be opened."""
        self.posted_from: uuid.UUID | None = None
        """Each page that is drawn has an id of its own."""

    @classmethod
    def opened(cls, composer: Composer, query: QueryDict) -> "DraftEditor":
        try:
            return cls(composer, sources.first_draft(composer, query))
        except ValidationError as error:
            failure = error.messages[0]
        except ClusterError as error:
            failure = trouble.in_words(error)
        editor = cls(composer, Draft(user=composer.context.login.user, cluster=composer.context.cluster))
        editor.failure = failure
        return editor

    @classmethod
    def posted(cls, composer: Composer, data: QueryDict) -> "DraftEditor":
        form, login = DraftForm(data), composer.context.login
        form.is_valid()
        sent = form.cleaned_data
        draft = Draft(
            id=sent.get("draft") or uuid.uuid4(),
            opened_at=sent.get("opened_at") or timezone.now(),
            user=login.user,
            cluster=login.cluster,
            # A browser sends every line end as CRLF, whatever was typed.
            script=data.get("script", "").replace("\r\n", "\n"),
            script_name=script_text.file_name(sent.get("script_name", "")),
            directory=sent.get("folder") or "~",
        )
        editor = cls(composer, draft, sent.get("component") or 0)
        editor.posted_from = sent.get("page")
        try:
            editor.converted = script_text.tidy(draft.script) != draft.script
            draft.script = script_text.tidy(draft.script)
        except ValidationError as error:
            editor.errors["script"] = error.messages[0]
        if "folder" in form.errors:
            editor.errors["folder"] = " ".join(map(str, form.errors["folder"]))
        return editor

    @cached_property
    def reading(self) -> Reading:
        script = "#!/bin/bash\n" if "script" in self.errors else self.draft.script
        reading = script_checks.check(self.composer, script, self.draft.directory)
        if self.converted:
            reading.problems.warn(1, "converted")
        return reading

    @property
    def text(self) -> str:
        return script_text.for_textarea(self.draft.script)

    @property
    def has_stand_ins(self) -> bool:
        return lossless.has_stand_ins(self.text)

    @property
    def component(self) -> int:
        return min(self._component, len(self.reading.components) - 1)

    @property
    def landing(self) -> object | None:
        return rules_of(self.context).landing(self.context, self.reading)

    @property
    def review(self) -> review.Review:
        return review.of(self.draft.script)

    @property
    def notes(self) -> dict[str, list[tuple[str, str, str]]]:
        texts = vars(self.review) | {"failures": [self.failure] if self.failure else []}
        return {kind: list(map(review.parts, notes)) for kind, notes in texts.items()}

    @property
    def has_errors(self) -> bool:
        return any(problem.severity is Severity.ERROR for problem in self.reading.problems)

    def act(self, action: str, target: str, data: QueryDict, upload: UploadedFile | None) -> None:
        """What is refused leaves the script as it was, and says why."""
        before = self.draft.script
        try:
            if "script" not in self.errors or action in ("upload", "open"):
                self._act(action, target, data, upload)
                script_text.tidy(self.draft.script)
        except ValidationError as error:
            self.draft.script = before
            field = target if action == "field" else ""
            by_field = error.message_dict if hasattr(error, "error_dict") else {field: error.messages}
            self.errors |= {name: " ".join(messages) for name, messages in by_field.items()}
        except ValueError as error:  # What a directive cannot hold.
            self.draft.script, self.errors[""] = before, _("The script is unchanged: %(error)s") % {"error": error}
        except ClusterError as error:
            self.errors[""] = trouble.in_words(error)
        vars(self).pop("reading", None)
        if action == "check" or (action == "fix" and target.startswith(LIVE_CODES)):
            self.check_live()

    def _act(self, action: str, target: str, data: QueryDict, upload: UploadedFile | None) -> None:
        composer, draft = self.composer, self.draft
        components = self.context.read(draft.script).components
        index = min(self._component, len(components) - 1)
        blocks = all_blocks(self.context, data) if action == "block" else {}
        if action == "field" and target in rules_of(self.context).form.base_fields:
            fields = form_for(self.context, components[index]).change(target, data)
            draft.script = composer.set_fields(draft.script, index, fields)
        elif target in blocks and data.get(f"use-{target}"):
            draft.script = composer.set_block(draft.script, blocks[target])
        elif target in blocks:
            draft.script = composer.remove_block(draft.script, target)
        elif action == "add-component":
            draft.script, self._component = composer.add_component(draft.script), len(components)
        elif action == "remove-component" and index:
            draft.script, self._component = composer.remove_component(draft.script, index), index - 1
        elif action == "fix":
            self._fix(target)
        elif action == "confirm":
            draft.script = review.confirm(draft.script)
        elif action == "paste":
            draft.script = composer.adopt(draft.script) if target == "whole" else composer.resized(draft.script)
        elif action == "upload" and upload:
            self._replaced(
                sources.take_text(composer, draft, script_text.decode(upload.read(script_text.MAX_BYTES + 1)))
            )
            draft.script_name = script_text.file_name(upload.name or "")
        elif action == "open":
            self._replaced(sources.open_on_cluster(composer, draft, target))

    def _replaced(self, converted: bool) -> None:
        """The text that was replaced stays behind as a draft of its own."""
        self.draft.id, self.converted, self._component = uuid.uuid4(), converted, 0
        self.errors.pop("script", None)

    def _fix(self, key: str) -> None:
        if key.startswith(LIVE_CODES):
            self.check_live()
        if fix := next((problem.fix for problem in self.reading.problems if _key(problem) == key), None):
            self.draft.script = fix()

    def check_live(self) -> None:
        if not self.errors.keys() & {"script", "folder"}:
            draft = self.draft
            self.outlook = check_live(self.context, draft.script, draft.script_name, draft.directory, self.reading)

    def submit(self, *, despite_errors: bool) -> Job | None:
        """The portal's checks are a courtesy, and the person may overrule them, but not leave a review unread."""
        if not self.draft.script.strip():
            self.errors[""] = _("The script is empty.")
        elif self.review:
            self.errors[""] = _("This may not be the same job. Check the list at the top of the page, and confirm it.")
        elif not despite_errors:
            self.check_live()
        if self.errors or (self.has_errors and not despite_errors):
            return None
        draft, login = self.draft, self.context.login
        # A double click repeats the key. Opening the draft again, or going back to it, draws a new page.
        sent = (self.posted_from, draft.pk, draft.script, draft.script_name, draft.directory)
        key = hashlib.sha256(repr(sent).encode()).hexdigest()
        return submit_job(
            login.user, login.cluster, draft.script, draft.directory, script_name=draft.script_name, key=key
        )

    def problems(self) -> list[dict[str, Any]]:
        return [
            dict(zip(("message", "fix"), describe(problem), strict=True))
            | {
                "line": problem.line,
                "severity": problem.severity,
                "key": _key(problem),
                "link": problem.details.get("link"),
            }
            for problem in self.reading.problems
        ]

    def state(self) -> dict[str, Any]:
        """For the page's script, which puts each value into the field of that name."""
        draft, form = self.draft, form_for(self.context, self.reading.components[self.component])
        values, edited = form.values(), []
        present = {marked.name: marked for marked in reversed(markers.find(draft.script))}
        for name, block in self.composer.blocks.items():
            values[f"use-{name}"] = name in present
            if marked := present.get(name):
                values |= {block.add_prefix(field): value for field, value in block.from_marker(marked).items()}
                if marked.is_edited:
                    edited.append(name)
        return {
            "script": self.text,
            "draft": draft.pk,
            "script_name": draft.script_name,
            "folder": draft.directory,
            "component": self.component,
            "components": len(self.reading.components),
            "values": values,
            "choices": form.choices(),
            "edited": edited,
            "errors": self.errors,
            "problems": self.problems(),
        }


def _key(problem: Problem) -> str:
    about = hashlib.sha256(repr(problem.details).encode()).hexdigest()[:8]
    return f"{problem.code}:{problem.line}:{about}"
