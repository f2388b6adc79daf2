"""The first step: each Unix account is made, changed or locked, or its name is found taken."""

from collections.abc import Collection

from django.db import transaction

from accounts.approvals import admission, login_requests
from accounts.models import AuditEvent
from clusters.access import checklist, joining, name_service
from clusters.access.progress import advance, note_problem
from clusters.access.restored import unix_state
from clusters.access.site_commands import Answer, ask_helper, run_hook
from clusters.access.specs import IN_DOUBT, LOCK_IN_DOUBT, AccountSpec, unmet_specs
from clusters.access.turns import PEOPLE_A_TURN, Turn
from clusters.connections import disconnect, operator_shell
from clusters.models import Cluster, Login, Routine
from clusters.powers import survey
from clusters.routines import request_run
from clusters.shell import ClusterError, CommandFailed, ReplyLost

# About a second's work for the helper, which is how long anybody else waits for it.
ACCOUNTS_A_CALL = 8
NOT_HELD = "The cluster does not hold the address by which this login was verified. Use a key pair for it."

State = Login.State
Action = AuditEvent.Action
Specs = dict[Login, AccountSpec]


def provision(cluster: Cluster, turn: Turn, scheduler_users: Collection[str] | None) -> None:
    """With None the scheduler is not answering, so no name is known to be free and no account is made."""
    specs, due = unmet_specs(cluster), []
    for login in turn.among(specs):
        if cluster.is_shared:
            _settle(login, specs[login], login.uid)
        elif login.is_to_be_created and scheduler_users is None:
            continue
        elif (
            login.is_to_be_created
            and login.name in (scheduler_users or ())
            and not (login.for_staff or _settled(login))
        ):
            # A departed user's associations would pass to whoever got their name.
            advance(login, State.TAKEN, Action.LOGIN_TAKEN)
        else:
            due.append(login)
    due.sort(key=lambda login: (not login.user.is_suspended, login.user.is_active, login.user_id))
    # The site's hook may take minutes, so it runs once for many calls of the helper.
    for batch in turn.slices(due, PEOPLE_A_TURN):
        answers: dict[Login, Answer] = {}
        for some in turn.slices(batch, ACCOUNTS_A_CALL):
            answers |= _ask(cluster, {login: specs[login] for login in some})
        _act_on(cluster, specs, answers)
        _go_on_without_groups(cluster, {login: specs[login] for login in answers if answers[login].status == "refused"})
    if not cluster.is_retired:
        _return_taken_names(cluster)


def _ask(cluster: Cluster, specs: Specs) -> dict[Login, Answer]:
    try:
        to_join = [login for login, spec in specs.items() if spec["join"] and not spec["locked"]]
        refused = {login: Answer("refused", message=NOT_HELD) for login in joining.not_vouched_for(cluster, to_join)}
        rest = {login: spec for login, spec in specs.items() if login not in refused}
        return refused | ((_by_helper if cluster.helper else _by_hand)(cluster, rest) if rest else {})
    except ClusterError as error:
        return dict.fromkeys(specs, Answer("failed", message=str(error)))


def _act_on(cluster: Cluster, specs: Specs, answers: dict[Login, Answer]) -> None:
    done, for_staff = {}, {}
    for login, answer in _without_powers(cluster, specs, answers).items():
        spec = specs[login]
        if spec["locked"]:
            disconnect(login)
        if answer.status == "taken" and not login.exists:
            advance(login, State.TAKEN, Action.LOGIN_TAKEN, problem=answer.message)
        elif answer.status != "ok":
            note_problem(login, answer.message)
        elif login.uid not in (None, answer.uid):
            note_problem(login, f"{login.name} now has the uid {answer.uid}, and should have {login.uid}.")
        elif (not answer.locks or checklist.has_doubtful_lock(login, spec)) and _needs_staff(login, spec):
            for_staff[login] = spec
        else:
            done[login] = answer.uid
    checklist.put_on_list(cluster, for_staff)
    try:
        run_hook(cluster, [specs[login] | {"uid": uid} for login, uid in done.items()])
    except ClusterError as error:
        for login in done:
            note_problem(login, error)
    else:
        for login, uid in done.items():
            _settle(login, specs[login], uid)


def _go_on_without_groups(cluster: Cluster, refused: Specs) -> None:
    """The helper answers a whole request with a refusal for one group that it may not change, such as a lab's own.

    That must hold up nothing else, and nothing at all once root has changed the group by hand.
    """
    refused = {login: spec for login, spec in refused.items() if cluster.helper and login.exists and spec["groups"]}
    names = {group for spec in refused.values() for group in spec["groups"]}
    try:
        members = name_service.group_members(operator_shell(cluster), names) if names else {}
    except ClusterError:
        members = {}
    reduced: Specs = {}
    for login, spec in refused.items():
        found = {group: login.name in listed for group, listed in members.items()}
        met = {group: is_member for group, is_member in spec["groups"].items() if found.get(group) == is_member}
        if met == spec["groups"] or _is_news(login, spec | {"groups": met}):
            reduced[login] = spec | {"groups": met}
    if not reduced:
        return
    refusals = {login: login.problem for login in reduced if reduced[login] != refused[login]}
    _act_on(cluster, reduced, _ask(cluster, {login: spec | {"groups": {}} for login, spec in reduced.items()}))
    for login, refusal in refusals.items():
        note_problem(login, login.problem or refusal)


def _is_news(login: Login, spec: AccountSpec) -> bool:
    """If not, settling it again would only run the site's hook, and keep the retries from slowing down."""
    before = _settled(login)
    known = before.get("groups", {})
    return (
        spec | {"groups": known | spec["groups"]} != before
        or {login.state == State.CLOSED, _may_have_locked(login)} != {spec["locked"]}
        or bool(login.for_staff)
        or _must_show_tag(login, spec)
    )


def _without_powers(cluster: Cluster, specs: Specs, answers: dict[Login, Answer]) -> dict[Login, Answer]:
    """The helper refuses to put an account with elevated privileges under the CA, and passes over its new keys."""
    asked = [login for login in answers if login.exists and login.is_proven and not specs[login]["locked"]]
    if not (cluster.helper and (watched := [login for login in asked if login.must_be_ordinary])):
        return answers
    try:
        found = survey.check(cluster, watched)
    except ClusterError as error:
        return answers | dict.fromkeys(watched, Answer("failed", message=str(error)))
    return {login: answer for login, answer in answers.items() if login.name not in found}


def _by_helper(cluster: Cluster, specs: Specs) -> dict[Login, Answer]:
    _note_site_locks(cluster, specs)
    requests = [_request_for(login, spec) for login, spec in specs.items()]
    _note_doubt(specs)
    return dict(zip(specs, ask_helper(cluster, requests), strict=True))


def _request_for(login: Login, spec: AccountSpec) -> AccountSpec:
    request = spec | {"uid": None if login.is_to_be_created else login.uid}
    has_own_lock = _may_have_locked(login) and login.has_site_lock is False
    if not (login.is_to_be_created or spec["locked"] or has_own_lock):
        # False would undo a lock of the site's own. An older helper leaves a linked account alone only without the key.
        request["locked"] = None
        if login.origin == Login.Origin.LINKED and not login.is_proven:
            del request["locked"]
    return request


def _may_have_locked(login: Login) -> bool:
    return bool(login.applied.get("locked")) or login.applied.get(IN_DOUBT) == LOCK_IN_DOUBT


def _note_site_locks(cluster: Cluster, specs: Specs) -> None:
    """Before the portal's first request to lock, since afterwards its lock and the site's look the same."""
    closing = [login for login, spec in specs.items() if spec["locked"] and not _may_have_locked(login)]
    asked = closing + [login for login in specs if login.has_site_lock is None and login not in closing]
    try:
        states = unix_state.ask_helper(cluster, asked)
    except (CommandFailed, ReplyLost):  # The lock must not wait for this.
        states = dict.fromkeys(asked, unix_state.UnixState())
    for login, found in states.items():
        # A restored portal has forgotten the locks that it made after the backup.
        may_be_own = _may_have_locked(login) or cluster.awaits_review
        login.has_site_lock = None if found.locked and may_be_own else found.locked
        Login.objects.filter(pk=login.pk).update(has_site_lock=login.has_site_lock)


@transaction.atomic
def _note_doubt(specs: Specs) -> None:
    """Or a decision that is taken back after a step has failed halfway would look as if it were in force."""
    rows = Login.objects.filter(pk__in=[login.pk for login in specs]).select_for_update()
    stored = dict(rows.values_list("pk", "applied"))
    for login in [login for login in specs if login.pk in stored]:
        doubt = LOCK_IN_DOUBT if specs[login]["locked"] else stored[login.pk].get(IN_DOUBT, True)
        Login.objects.filter(pk=login.pk).update(applied=stored[login.pk] | {IN_DOUBT: doubt})
        # A second request in this run would otherwise take the first one's lock for the site's.
        login.applied = login.applied | {IN_DOUBT: doubt}


def _settled(login: Login) -> AccountSpec:
    return {name: value for name, value in login.applied.items() if name != IN_DOUBT}


def _by_hand(cluster: Cluster, specs: Specs) -> dict[Login, Answer]:
    unknown = [login.name for login in specs if _must_show_tag(login, specs[login]) or not login.is_proven]
    found = name_service.users(operator_shell(cluster), unknown)
    return {login: _judge(login, spec, found.get(login.name)) for login, spec in specs.items()}


def _judge(login: Login, spec: AccountSpec, user: name_service.UnixUser | None) -> Answer:
    """A name is checked before it goes on the list, and the tag after, since a tick is only an administrator's word."""
    answer = Answer("ok", user.uid if user else login.uid, locks=False)
    if not (login.is_proven or user):
        return Answer("refused", message=f"there is no account named {login.name}")
    if not _must_show_tag(login, spec) or (user and login.tag in user.comment.split(",")):
        return answer
    if user and login.is_to_be_created and not login.for_staff:
        return Answer("taken", message=f"an account named {login.name} already exists")
    if login.is_to_be_created and _needs_staff(login, spec):
        return answer
    Login.objects.filter(pk=login.pk).update(done_by_hand=False)
    if user:
        mend = f"usermod --comment ,,,,{login.tag} {login.name}"
        return Answer("failed", message=f"{login.name} lacks the portal's tag. If it was made for this person: {mend}")
    return Answer("failed", message=f"It was ticked, but the login node knows no {login.name}.")


def _must_show_tag(login: Login, spec: AccountSpec) -> bool:
    return login.is_to_be_created or (login.needs_tag_check and not spec["locked"])


def _needs_staff(login: Login, spec: AccountSpec) -> bool:
    return bool(checklist.steps_for(login, spec)) and not (login.done_by_hand and login.for_staff == spec)


def _settle(login: Login, spec: AccountSpec, uid: int | None) -> None:
    before, action = _settled(login), None
    is_same_way_in = login.is_ready and before.get("join") == spec["join"]
    state = State.CLOSED if spec["locked"] else State.READY if is_same_way_in else State.EXISTS
    changed = [name for name in ("join", "locked", "keys") if before and before.get(name) != spec.get(name)]
    if login.is_to_be_created and not login.cluster.is_shared:
        action = Action.LOGIN_CREATED
    elif changed:
        action = Action.LOGIN_CLOSED if spec["locked"] else Action.LOGIN_UPDATED
    fields: dict[str, object] = {"uid": login.uid or uid, "applied": spec, "for_staff": None, "done_by_hand": False}
    if action == Action.LOGIN_CREATED:
        fields["made_at"] = login.made_at or login.changed_at
    if not spec["locked"]:
        fields |= {"is_lock_unchecked": False, "has_site_lock": False}
    if login.power and "join" in changed:
        request_run(login.cluster, Routine.DRIFT)  # It may be listed as still under the CA.
    if _must_show_tag(login, spec):
        fields["tag_seen_on"] = login.cluster.host_keys
    opened = "the site's own lock stays" if login.has_site_lock else "unlocked"
    detail = ", ".join(opened if name == "locked" and not spec[name] else name for name in changed)
    advance(login, state, action, detail, **fields)


@transaction.atomic
def _return_taken_names(cluster: Cluster) -> None:
    for login in cluster.logins.filter(state=State.TAKEN).select_for_update():
        admission.return_login(login.user)
        login_requests.return_name(login.user, login.name)
