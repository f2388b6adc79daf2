"""The first step: each Unix account is made, changed or locked, or its name is found taken."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from accounts import admission
from accounts.models import AuditEvent
from clusters.access import checklist, name_service
from clusters.access.progress import advance, note_problem
from clusters.access.site_commands import Answer, ask_helper, run_hook
from clusters.access.turns import PEOPLE_A_TURN, Turn
from clusters.access.wishes import IN_DOUBT, Wish, unmet_wishes
from clusters.connections import disconnect, operator_shell
from clusters.models import Cluster, Login
from clusters.shell import ClusterError

# About a second's work for the helper, which is how long anybody else waits for it.
ACCOUNTS_A_CALL = 8

State = Login.State
Action = AuditEvent.Action
Wishes = dict[Login, Wish]


def provision(cluster: Cluster, turn: Turn, scheduler_users: Collection[str] | None) -> None:
    """With None the scheduler is not answering, so no name is known to be free and no account is made."""
    wishes, due = unmet_wishes(cluster), []
    for login in turn.among(wishes):
        if cluster.is_shared:
            _settle(login, wishes[login], login.uid)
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
            answers |= _ask(cluster, {login: wishes[login] for login in some})
        _act_on(cluster, wishes, answers)
    _return_taken_names(cluster)


def _ask(cluster: Cluster, wishes: Wishes) -> dict[Login, Answer]:
    try:
        return (_by_helper if cluster.helper else _by_hand)(cluster, wishes)
    except ClusterError as error:
        return dict.fromkeys(wishes, Answer("failed", message=str(error)))


def _act_on(cluster: Cluster, wishes: Wishes, answers: dict[Login, Answer]) -> None:
    done, for_staff = {}, {}
    for login, answer in answers.items():
        wish = wishes[login]
        if wish["locked"]:
            disconnect(login)
        if answer.status == "taken" and not login.exists:
            advance(login, State.TAKEN, Action.LOGIN_TAKEN, problem=answer.message)
        elif answer.status != "ok":
            note_problem(login, answer.message)
        elif login.uid not in (None, answer.uid):
            note_problem(login, f"{login.name} now has the uid {answer.uid}, and should have {login.uid}.")
        elif not answer.locks and _needs_staff(login, wish):
            for_staff[login] = wish
        else:
            done[login] = answer.uid
    checklist.put_on_list(cluster, for_staff)
    try:
        run_hook(cluster, [wishes[login] | {"uid": uid} for login, uid in done.items()])
    except ClusterError as error:
        for login in done:
            note_problem(login, error)
    else:
        for login, uid in done.items():
            _settle(login, wishes[login], uid)


def _by_helper(cluster: Cluster, wishes: Wishes) -> dict[Login, Answer]:
    requests = [wish | {"uid": None if login.is_to_be_created else login.uid} for login, wish in wishes.items()]
    _note_doubt(wishes)
    return dict(zip(wishes, ask_helper(cluster, requests), strict=True))


@transaction.atomic
def _note_doubt(logins: Collection[Login]) -> None:
    """Or a decision that is taken back after a step has failed halfway would look as if it were in force."""
    for login in Login.objects.filter(pk__in=[login.pk for login in logins]).select_for_update().only("applied"):
        Login.objects.filter(pk=login.pk).update(applied=login.applied | {IN_DOUBT: True})


def _settled(login: Login) -> Wish:
    return {name: value for name, value in login.applied.items() if name != IN_DOUBT}


def _by_hand(cluster: Cluster, wishes: Wishes) -> dict[Login, Answer]:
    """A name is checked before it goes on the list, or staff might take a stranger's account for the new one."""
    new = [login.name for login in wishes if login.is_to_be_created]
    found, answers = name_service.users(operator_shell(cluster), new), {}
    for login, wish in wishes.items():
        answer, user = Answer("ok", login.uid, locks=False), found.get(login.name)
        if user and not login.for_staff:
            answer = Answer("taken", message=f"an account named {login.name} already exists")
        elif user:
            answer = replace(answer, uid=user.uid)
        elif login.is_to_be_created and not _needs_staff(login, wish):
            Login.objects.filter(pk=login.pk).update(done_by_hand=False)
            answer = Answer("failed", message=f"It was ticked, but the login node knows no {login.name}.")
        answers[login] = answer
    return answers


def _needs_staff(login: Login, wish: Wish) -> bool:
    return bool(checklist.steps_for(login, wish)) and not (login.done_by_hand and login.for_staff == wish)


def _settle(login: Login, wish: Wish, uid: int | None) -> None:
    before, action = _settled(login), None
    is_same_way_in = login.is_ready and before.get("join") == wish["join"]
    state = State.CLOSED if wish["locked"] else State.READY if is_same_way_in else State.EXISTS
    changed = [name for name in ("join", "locked", "keys") if before and before.get(name) != wish.get(name)]
    if login.is_to_be_created and not login.cluster.is_shared:
        action = Action.LOGIN_CREATED
    elif changed:
        action = Action.LOGIN_CLOSED if wish["locked"] else Action.LOGIN_UPDATED
    fields = {"uid": login.uid or uid, "applied": wish, "for_staff": None, "done_by_hand": False}
    advance(
        login,
        state,
        action,
        ", ".join("unlocked" if name == "locked" and not wish[name] else name for name in changed),
        **fields,
    )


@transaction.atomic
def _return_taken_names(cluster: Cluster) -> None:
    for login in cluster.logins.filter(state=State.TAKEN).select_for_update():
        admission.return_login(login.user)
