"""Says why a terminal or an app cannot be reached, and what to do next."""

from django.utils.translation import gettext_lazy as _

from clusters.models import Identity, Login
from clusters.schedulers.values import JobState
from gateway.messages import Trouble
from interactive.catalog import App
from interactive.models import Session

NOT_FOUND, NO_NAMESPACE = 127, 78

NO_WILDCARD = _(
    "Each web app needs an address of its own. An administrator must point a wildcard name, such as "
    "*.apps.example.org, at the portal, and set PORTAL_APPS_URL."
)
TROUBLES = {
    Trouble.NO_TERMINAL: _(
        "The login node refused a terminal. An administrator must set PermitTTY yes in sshd_config."
    ),
    Trouble.NO_FORWARDING: _(
        "The login node refused to forward a port. An administrator must set AllowTcpForwarding to local or yes in "
        "sshd_config, and check DisableForwarding and PermitOpen."
    ),
    Trouble.NO_LOGIN: _("The portal could not log in to the cluster as you."),
    Trouble.OTHER_LOGIN_NODE: _("This terminal is on another login node than the one that answered."),
    Trouble.NO_NODE: _("The job's node cannot be reached from the login node. A firewall may be in the way."),
    Trouble.NOT_THE_RELAY: _("Something other than your session answered on its port, so nothing was sent to it."),
    Trouble.NOT_LISTENING: _("The app is not listening yet."),
    "no_gateway": _("The portal's gateway is not running. Tell the administrators."),
}
RESTRICTED_KEY = _(
    "First see whether the portal's line in your ~/.ssh/authorized_keys begins with “restrict”. "
    "If so, change that word to: restrict,pty,port-forwarding"
)


def troubles_for(login: Login) -> dict[str, str]:
    words = {trouble: str(text) for trouble, text in TROUBLES.items()}
    if login.identity != Identity.CERTIFICATE:
        for trouble in (Trouble.NO_TERMINAL, Trouble.NO_FORWARDING):
            words[trouble] += f" {RESTRICTED_KEY}"
    return words


def why_it_ended(session: Session, app: App) -> str:
    """Empty where the job's own explanation is enough."""
    job, facts = session.job, {"app": app.title}
    if session.ending:
        return session.get_ending_display()
    if job.state != JobState.FAILED or not job.exit_code:
        return ""
    if job.exit_code == NOT_FOUND and not session.run:
        advice = _("A program that %(app)s needs was not found. Choose an environment that has it, or ask the staff.")
        return f"{advice % facts} {app.if_missing}".strip()
    if job.exit_code == NO_NAMESPACE:
        advice = _(
            "%(app)s listens only on a TCP port, which others on the node could reach, and this node gave it no "
            "private network. An administrator must allow unprivileged user and network namespaces."
        )
    elif session.run:
        advice = _("%(app)s stopped with an error. The end of its log may say why.")
    else:
        advice = _("%(app)s did not start. The end of its log says why. Check the folder and the environment.")
    return advice % facts
