"""The search box. Each finder starts from the queryset that decides what its own pages show to this person."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, User
from accounts.people import listing
from accounts.people.finding import matching
from clusters.models import Cluster, Node, ProjectAccount
from clusters.snapshot.privacy import Sight
from clusters.snapshot.visibility import QueueReader
from jobs.models import Job
from portal import navigation

SHOWN_IN_BOX = 5
SHOWN_ON_PAGE = 25


@dataclass(frozen=True)
class Found:
    icon: str
    title: str
    url: str
    detail: str = ""


def pages(user: User, words: str, most: int) -> Iterator[Found]:
    for page in navigation.pages_of(user):
        if words.casefold() in f"{page.title}\n{navigation.KEYWORDS.get(page.route, '')}".casefold():
            yield Found(page.icon, str(page.title), reverse(page.route))


def own_jobs(user: User, words: str, most: int) -> Iterator[Found]:
    jobs = Job.objects.visible_to(user).only("name", "title", "state", "scheduler_id")
    # Job 7 comes before the newer jobs 17 and 70.
    numbered = list(jobs.filter(scheduler_id=words)[:most]) if words[0].isdecimal() else []
    for job in dict.fromkeys([*numbered, *jobs.matching(words, "")[:most]]):
        yield Found("list-checks", str(job), job.get_absolute_url(), f"{job.scheduler_id} {job.get_state_display()}")


def queued_jobs(user: User, words: str, most: int) -> Iterator[Found]:
    for cluster in Cluster.objects.visible_to(user).connected():
        reader = QueueReader(cluster, user)
        others = reader.find({"q": words}, grouped=True).exclude(reader.own_jobs)
        for entry in reader.shown(others[:most]):
            url = f"{reverse('queue')}?{urlencode({'cluster': cluster.slug, 'job': entry.job_id})}"
            yield Found("list-ordered", entry.name or entry.job_id, url, f"{entry.job_id} {entry.owner}")


def people(user: User, words: str, most: int) -> Iterator[Found]:
    found = listing.narrow(User.objects.managed_by(user), words)
    for person in found.order_by("-is_active", "name")[:most]:
        yield Found("user", str(person), person.get_absolute_url(), person.username)


def projects(user: User, words: str, most: int) -> Iterator[Found]:
    seen = Project.objects.all() if user.is_staff else Project.objects.active()
    accounts = ProjectAccount.objects.filter(cluster__in=Cluster.objects.visible_to(user), name__icontains=words)
    for project in seen.filter(matching(words, ("name", "slug")) | Q(pk__in=accounts.values("project")))[:most]:
        yield Found("folder-kanban", project.name, project.get_absolute_url(), project.slug)


def nodes(user: User, words: str, most: int) -> Iterator[Found]:
    seen = [cluster for cluster in Cluster.objects.visible_to(user).connected() if Sight(cluster, user).nodes]
    for node in Node.objects.filter(cluster__in=seen, name__icontains=words).select_related("cluster")[:most]:
        yield Found("server", node.name, node.get_absolute_url(), node.cluster.name)


def clusters(user: User, words: str, most: int) -> Iterator[Found]:
    """Only staff have a page for one."""
    managed = Cluster.objects.managed() if user.is_staff else Cluster.objects.none()
    for cluster in managed.filter(matching(words, ("name", "slug")))[:most]:
        yield Found("network", cluster.name, cluster.get_absolute_url(), cluster.slug)


FINDERS: dict[str | Promise, Callable[[User, str, int], Iterator[Found]]] = {
    _("Pages"): pages,
    _("My jobs"): own_jobs,
    _("People"): people,
    _("Projects"): projects,
    _("Clusters"): clusters,
    _("Nodes"): nodes,
    _("Queue"): queued_jobs,
}


@require_safe
def search(request: SignedInRequest) -> HttpResponse:
    words, is_box = request.GET.get("q", "").strip()[:200], bool(getattr(request, "htmx", False))
    most, groups = SHOWN_IN_BOX if is_box else SHOWN_ON_PAGE, []
    for title, find in FINDERS.items():
        if words and (found := list(islice(find(request.user, words, most), most))):
            groups.append((title, found))
    return render(request, "search/_results.html" if is_box else "search/page.html", {"words": words, "groups": groups})
