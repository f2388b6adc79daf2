"""The tabs of The site. A `Section` edits some of the site's own row, and a `Listing` has rows of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from jobs.models import Size, Snippet
from portal.console.site import changes, forms, previews, record_forms


@dataclass(frozen=True, kw_only=True)
class Section:
    slug: str
    title: str | Promise
    lead: str | Promise
    form: type[forms.RowForm]
    preview: Callable[[Any, User], previews.Context] = previews.of_site

    @property
    def route(self) -> str:
        return f"site-{self.slug}"


@dataclass(frozen=True, kw_only=True)
class Listing(Section):
    rows: Callable[[], QuerySet[Any]]
    new: str | Promise
    deleting: str | Promise
    searched: tuple[str, ...]
    sorted_by: dict[str, str]
    """The first is the order in which the list opens."""


SECTIONS = [
    Section(
        slug="look",
        title=_("Name and look"),
        lead=_("What you set here, or in the site file, comes before the settings."),
        form=forms.LookForm,
    ),
    Section(
        slug="texts",
        title=_("Texts"),
        lead=_("What applicants read first, and what researchers write in their papers."),
        form=forms.TextsForm,
    ),
    Section(
        slug="terms",
        title=_("Terms"),
        lead=_("What people agree to, and how long a new account lasts. Existing accounts keep their expiry dates."),
        form=forms.TermsForm,
    ),
    Section(
        slug="rules",
        title=_("Rules"),
        lead=_("Who decides a request, and what happens when it waits too long."),
        form=forms.RulesForm,
    ),
]

LISTINGS = [
    Listing(
        slug="announcements",
        title=_("Announcements"),
        lead=_("News and maintenance, shown at the top of people's pages."),
        form=record_forms.AnnouncementForm,
        preview=previews.of_announcement,
        rows=changes.announcements,
        new=_("New announcement"),
        deleting=_("This deletes the announcement, and nobody sees it any more."),
        searched=("text",),
        sorted_by={"-start": "starts_at", "end": "ends_at"},
    ),
    Listing(
        slug="sizes",
        title=_("Named sizes"),
        lead=_("Shares of one node that people choose with one click in the composer."),
        form=record_forms.SizeForm,
        preview=previews.of_size,
        rows=Size.objects.prefetch_related("cluster__partitions").all,
        new=_("New size"),
        deleting=_("This deletes the size. Scripts and jobs that used it do not change."),
        searched=("name", "partition", "gpu_type"),
        sorted_by={"name": "name", "partition": "partition", "gpus": "gpus", "cpus": "cpus", "memory": "memory_mib"},
    ),
    Listing(
        slug="snippets",
        title=_("Snippets"),
        lead=_(
            "Changes to a job's nodes that people can select in the composer, and that are undone when the job ends."
        ),
        form=record_forms.SnippetForm,
        preview=previews.of_snippet,
        rows=Snippet.objects.all,
        new=_("New snippet"),
        deleting=_("This deletes the snippet from the composer. Jobs that were submitted with it do not change."),
        searched=("title", "slug", "description"),
        sorted_by={"title": "title", "slug": "slug"},
    ),
    Listing(
        slug="templates",
        title=_("Templates"),
        lead=_("Job scripts from which everyone can start."),
        form=record_forms.TemplateForm,
        preview=previews.of_template,
        rows=changes.templates,
        new=_("New template"),
        deleting=_("This deletes the template for everyone. Scripts that were made from it do not change."),
        searched=("name", "description"),
        sorted_by={"name": "name"},
    ),
]

TABS = [*SECTIONS, *LISTINGS]
