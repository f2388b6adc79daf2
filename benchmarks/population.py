"""The sample people of an installation. They apply and are approved as anyone would be."""

from django.db import transaction

from accounts.approvals import admission
from accounts.auth import tokens
from accounts.models import AccountRequest, User
from clusters.models import Cluster, Login
from portal.demo.site import connect_sandbox, describe_site, sample_identity
from portal.sandbox import Sandbox


@transaction.atomic
def admit(sandbox: Sandbox, names: list[str]) -> dict[str, str]:
    """Returns everyone's API token. The cluster is polled as often as it is by default, not as in the demo."""
    connect_sandbox(sandbox, is_new=True)
    Cluster.objects.update(poll_seconds=Cluster().poll_seconds, follow_seconds=Cluster().follow_seconds)
    describe_site()
    professor = User.objects.get(username="professor")
    for name in names:
        request = AccountRequest(
            login=name, purpose="-", affiliation="-", supervisor=professor, **sample_identity(name)
        )
        admission.apply(request)
        admission.confirm(request)
        admission.approve(request, professor)
    return {user.username: tokens.create_token(user, "benchmark") for user in User.objects.all()}


def is_ready() -> bool:
    return not Login.objects.exclude(state=Login.State.READY).exists()
