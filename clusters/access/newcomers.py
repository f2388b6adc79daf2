"""What someone starts with: a project's own account as most of its members have it, or else everyone's account."""

from collections import defaultdict
from functools import cache

from accounts.models import Membership
from clusters.access.associations import Associations
from clusters.access.progress import advance, note_problem
from clusters.models import Grant, Login
from clusters.schedulers.values import Rows


def plan_usual(associations: Associations, grants: list[Grant]) -> bool:
    """Saves what each new member is to have, as if it had been taken away. A crash then leaves none half made.

    Gives whether there is any.
    """
    cluster = associations.cluster
    own = set(cluster.project_accounts.own().values_list("name", flat=True)) if cluster.dialect.has_accounts else ()

    @cache
    def usual(account: str) -> Rows:
        members = [one for one in associations.of_account(account) if one.user.lower() != cluster.operator.lower()]
        return associations.scheduler.usual_rows(account, [one.rows for one in members])

    lacking = [grant for grant in grants if grant.account in own and not associations.of(grant)]
    new = [grant for grant in lacking if not grant.login.saved_associations.filter(account=grant.account).exists()]
    for grant in sorted(new, key=lambda grant: grant.account):
        if grant.is_listed:
            advance(grant, Grant.State.WANTED)  # Someone removed it by hand.
        saved = grant.login.saved_associations
        is_first = not (associations.of_user(grant.login.name) or saved.filter(was_default=True).exists())
        rows = usual(grant.account)
        saved.create(account=grant.account, rows=rows, is_removed=True, needs_grant=True, was_default=is_first)
    return bool(new)


def without_needless_default(associations: Associations, grants: list[Grant]) -> list[Grant]:
    """Everyone's account is for those who have none. To anyone else it would be a way round their lab's limits.

    That is settled once for each login, so losing a lab's account later does not earn them everyone's.
    """
    cluster = associations.cluster
    of_default = [grant for grant in grants if grant.account == cluster.default_account]
    if not (cluster.dialect.has_accounts and of_default):
        return grants
    joining, left_out = _joining(associations), set()
    for grant in of_default:
        login, states = grant.login, joining[grant.login.user_id]
        if login.needs_default_account is None:
            is_new = login.state == Login.State.EXISTS and grant.state == Grant.State.WANTED
            if is_new and states == {Membership.State.PENDING} and not associations.of_user(login.name):
                note_problem(grant, "The request to join a project has not been decided yet.")
                left_out.add(grant)
                continue
            _settle(associations, grant, has_project=is_new and not states.isdisjoint(Membership.GRANTED))
        if login.needs_default_account is False:
            Grant.objects.filter(pk=grant.pk).delete()
            left_out.add(grant)
    return [grant for grant in grants if grant not in left_out]


def _joining(associations: Associations) -> dict[int, set[str]]:
    """By person, the states of their memberships in projects whose own account takes the place of everyone's."""
    cluster, states = associations.cluster, defaultdict(set)
    if not cluster.default_account_for_all:
        rows = Membership.objects.open().filter(project__in=cluster.project_accounts.own().values("project"))
        for user_id, state in rows.filter(is_adopted=False).values_list("user", "state"):
            states[user_id].add(state)
    return states


def _settle(associations: Associations, grant: Grant, *, has_project: bool) -> None:
    login = grant.login
    if login.origin == Login.Origin.LINKED:
        has_others = has_project or bool(associations.of_user(login.name)) or login.saved_associations.exists()
    elif not (has_others := has_project):
        return
    login.needs_default_account = bool(associations.of(grant)) or not has_others
    Login.objects.filter(pk=login.pk).update(needs_default_account=login.needs_default_account)
