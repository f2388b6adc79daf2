"""The portal's pages, for the sidebar and the search box. This only offers a page; its view decides who may open it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from accounts.models import User


def everyone(user: User) -> bool:
    return True


def with_a_login(user: User) -> bool:
    return bool(user.login_on)


def with_jobs(user: User) -> bool:
    """Those on a retired cluster stay in the history."""
    return bool(user.login_on) or user.logins.exists()


def without_a_login(user: User) -> bool:
    return not user.login_on


def approvers(user: User) -> bool:
    return user.is_approver


def supervisors(user: User) -> bool:
    return user.is_staff or user.is_supervisor


def staff(user: User) -> bool:
    return user.is_staff


@dataclass(frozen=True)
class Page:
    route: str
    title: str | Promise
    icon: str
    is_for: Callable[[User], bool] = everyone
    also: tuple[str, ...] = ()
    """The other routes on which the sidebar marks this page as the current one."""


SITE_LISTS = ("site-announcements", "site-sizes", "site-snippets", "site-templates")
SITE_ROUTES = (
    *("site-texts", "site-terms", "site-rules"),
    *(f"{route}{ending}" for route in SITE_LISTS for ending in ("", "-new", "-edit")),
)
IMPORT_ROUTES = (
    *("cluster-import", "cluster-invitations"),
    *(f"import-{step}" for step in ("people", "projects", "preview", "undo")),
)
FILE_ROUTES = tuple(
    f"files-{name}" for name in ("create", "run", "save", "submit", "rename", "delete", "unpack", "operations", "trash")
)
USAGE_ROUTES = ("usage-runs", "waste", "utilisation", "yearly-report", "ledger", "earlier-runs")

SIDEBAR: dict[str | Promise, list[Page]] = {
    _("My work"): [
        Page("home", _("Home"), "house", also=("run-now",)),
        Page("compose", _("New job"), "file-plus", also=("templates",)),
        Page("jobs", _("My jobs"), "list-checks", with_jobs, ("job", "notices", "own-runs")),
        Page("files", _("Files"), "folder", with_a_login, (*FILE_ROUTES, "share")),
        Page("storage", _("Storage"), "hard-drive", with_a_login),
        Page("terminal-new", _("Terminal"), "square-terminal", with_a_login, ("terminal",)),
        Page("apps", _("Apps"), "layout-grid", with_a_login, ("app", "interactive")),
        Page("sessions", _("Sessions"), "app-window", with_a_login, ("session", "session-open")),
    ],
    _("The cluster"): [
        Page("queue", _("Queue"), "list-ordered", also=("queued-job",)),
        Page("nodes", _("Nodes"), "server", also=("node",)),
        Page("partitions", _("Partitions"), "layers"),
        Page("usage", _("Usage"), "chart-column", also=USAGE_ROUTES),
    ],
    _("My group"): [
        Page(
            "projects",
            _("Projects"),
            "folder-kanban",
            also=("project", "project-new", "project-edit", "project-hand-over", "project-archive", "project-restore"),
        ),
        Page(
            "inbox",
            _("Requests"),
            "inbox",
            approvers,
            ("account-request", "access-request", "renewal", "login-request-decision", "inbox-preferences"),
        ),
        Page(
            "people",
            _("People"),
            "users",
            supervisors,
            ("person", "person-new", "person-edit", "login-new", "login-edit", "class", "class-new"),
        ),
        Page("yearly-review", _("Yearly review"), "clipboard-check", supervisors, ("group-review",)),
    ],
    _("Administration"): [
        Page("console", _("Console"), "layout-dashboard", staff),
        Page("site-look", _("The site"), "palette", staff, SITE_ROUTES),
        Page(
            "upkeep",
            _("Clusters"),
            "network",
            staff,
            ("cluster-new", "cluster-edit", "cluster-connection", "cluster-retire", "site-file", *IMPORT_ROUTES),
        ),
        Page("dormant", _("Offboarding"), "user-minus", staff, ("unsupervised", "offboarded", "offboard")),
        Page("console-sessions", _("All sessions"), "monitor-cog", staff, ("console-session-end",)),
        Page("console-health", _("Health"), "heart-pulse", staff),
        Page("console-outbox", _("Outbox"), "mail", staff),
        Page("audit", _("Audit"), "scroll-text", staff),
    ],
}

# The search box finds these too.
OTHER_PAGES = [
    Page("run-now", _("Where can I run now?"), "zap", with_a_login),
    Page("interactive", _("Interactive jobs"), "cable", with_a_login),
    Page("templates", _("Templates"), "files", with_a_login),
    Page("notices", _("Notifications"), "bell", with_a_login),
    Page("own-runs", _("Job history"), "history", with_jobs),
    Page("waste", _("Waste"), "gauge"),
    Page("utilisation", _("Utilisation"), "chart-column", staff),
    Page("yearly-report", _("Yearly report"), "printer", staff),
    Page("ledger", _("Ledger"), "book-open", staff),
    Page("person-new", _("Add a person"), "user-plus", staff),
    Page("dormant", _("Dormant accounts"), "user-minus", staff),
    Page("unsupervised", _("People with no supervisor"), "users", staff),
    Page("login-request", _("Request a login"), "key-round", without_a_login),
    Page("class-new", _("Invite a class"), "graduation-cap", supervisors),
    Page("profile", _("Your profile"), "user"),
    Page("profile", _("API tokens"), "key-round"),
    Page("keys", _("SSH keys"), "key-round"),
    Page("second-factor", _("Two-factor authentication"), "shield-check"),
    Page("password-change", _("Change your password"), "lock"),
    Page("locale", _("Language and time zone"), "languages"),
    Page("site-texts", _("Texts"), "file-text", staff),
    Page("site-terms", _("Terms"), "scroll-text", staff),
    Page("site-rules", _("Rules"), "scale", staff),
    Page("site-announcements", _("Announcements"), "megaphone", staff),
    Page("site-sizes", _("Named sizes"), "boxes", staff),
    Page("site-snippets", _("Snippets"), "puzzle", staff),
    Page("site-templates", _("The site's templates"), "files", staff),
    Page("cluster-new", _("Connect a cluster"), "plus", staff),
    Page("site-file", _("Site file"), "file-cog", staff),
    Page("policy", _("Usage policy"), "scroll-text"),
    Page("api-docs", "API", "braces"),
]

# By route, what else someone might call a page, or look for on it.
KEYWORDS = {
    "storage": _("quota, disk space, what takes my space"),
    "terminal-new": _("shell, SSH, command line"),
    "apps": _("JupyterLab, notebook, VS Code, desktop, TensorBoard"),
    "waste": _("efficiency, idle cores, idle GPUs"),
    "utilisation": _("capacity, waiting times, outcomes"),
    "site-look": _("name, logo, accent colour"),
    "console-health": _("doctor, workers, polls, backup"),
    "site-file": _("export, preview"),
}


def sidebar_of(user: User) -> list[tuple[str | Promise, list[Page]]]:
    groups = [(title, [page for page in pages if page.is_for(user)]) for title, pages in SIDEBAR.items()]
    return [(title, pages) for title, pages in groups if pages]


def pages_of(user: User) -> list[Page]:
    return [page for pages in (*SIDEBAR.values(), OTHER_PAGES) for page in pages if page.is_for(user)]
