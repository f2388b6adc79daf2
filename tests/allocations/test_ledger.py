from datetime import UTC, date, datetime, timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from accounts.approvals import supervision
from accounts.models import User
from accounts.people import editing
from allocations.ledger import days, importing, retention
from allocations.ledger.importing import import_runs
from allocations.models import Consumer, CountedUsage, Ledger, Run
from allocations.models.ledger import moment
from clusters.models import Cluster, Login
from clusters.schedulers.values import MAX_AMOUNT
from clusters.setup import retirement
from clusters.shell import CommandFailed, Result
from clusters.signals import disowned
from clusters.ssh import SshShell
from jobs.models import Job
from tests.ledger import HOUR, book_of, by_day, enter, record, total

MIDNIGHT = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp())


def polled(cluster, at):
    cluster.routines.update_or_create(name="poll", defaults={"succeeded_at": datetime.fromtimestamp(at, UTC)})
    return Cluster.objects.get(pk=cluster.pk)


def test_a_run_is_split_at_midnight_and_counted_once_however_often_it_is_read(cluster):
    going = record(MIDNIGHT - HOUR, state="running", ended=None, gpus=1, billing=10)
    for now in (MIDNIGHT - 60, MIDNIGHT + 5 * HOUR, MIDNIGHT + 5 * HOUR):
        enter(cluster, going, now=now)
    assert by_day() == {"2026-02-28": 4 * HOUR, "2026-03-01": 20 * HOUR}

    ended = going._replace(state="completed", ended=MIDNIGHT + 2 * HOUR)
    for again in (ended, ended, going):
        enter(cluster, again)
    assert by_day() == {"2026-02-28": 4 * HOUR, "2026-03-01": 8 * HOUR}
    assert [total(field) for field in ("gpu_seconds", "billing_seconds", "runs")] == [3 * HOUR, 30 * HOUR, 1]


def test_days_are_the_sites_and_are_cut_again_when_its_time_zone_changes(cluster, settings):
    # Berlin's 29 March has 23 hours.
    enter(cluster, record(datetime(2026, 3, 28, 23, tzinfo=UTC).timestamp(), 24 * HOUR, cpus=1))
    assert by_day() == {"2026-03-28": HOUR, "2026-03-29": 23 * HOUR}
    settings.TIME_ZONE = "Europe/Berlin"
    book_of(cluster).recount(settings.TIME_ZONE)
    assert (by_day(), total("runs")) == ({"2026-03-29": 23 * HOUR, "2026-03-30": HOUR}, 1)


def test_an_id_that_is_used_again_is_another_run(cluster):
    enter(cluster, record(MIDNIGHT, scheduler_id="7"), record(MIDNIGHT + 9 * HOUR, scheduler_id="7", owner="other"))
    assert (Run.objects.count(), total()) == (2, 8 * HOUR)


@pytest.mark.parametrize(("limit", "hours"), [(2 * HOUR, 2), (None, 0)])
def test_a_run_that_only_accounting_calls_running_is_charged_up_to_its_limit(cluster, limit, hours):
    lost = record(MIDNIGHT, state="running", ended=None, time_limit=limit, cpus=1)
    enter(polled(cluster, MIDNIGHT + 50 * HOUR), lost, now=MIDNIGHT + 50 * HOUR)
    assert (Run.objects.get().state, total()) == ("unknown", hours * HOUR)
    enter(cluster, lost._replace(state="failed", ended=MIDNIGHT + 60))
    assert (Run.objects.get().state, total(), total("runs")) == ("failed", 60, 1)


def test_gpus_that_accounting_did_not_track_are_unknown_unless_the_nodes_have_none(cluster):
    cluster.nodes.create(**cluster.nodes.values().get(name="gpu01") | {"id": None, "name": "plain", "gpus": {}})
    nodes = ("plain", "gpu01", "gone")
    enter(cluster, *(record(MIDNIGHT, gpus=None, node_list=node) for node in nodes))
    assert dict(Run.objects.values_list("node_list", "gpus")) == {"plain": 0, "gpu01": None, "gone": None}

    Ledger.objects.update(gpus_tracked_since=MIDNIGHT + 99 * HOUR)
    first_with = record(MIDNIGHT + HOUR, gpus=2, node_list="gpu01")
    enter(cluster, first_with, later := record(MIDNIGHT + 2 * HOUR, gpus=None, node_list="gpu01"))
    assert Run.objects.get(scheduler_id=later.scheduler_id).gpus == 0


def test_what_was_measured_stays_when_the_steps_are_purged(cluster):
    measured = record(MIDNIGHT, cpu_seconds=HOUR, peak_memory_mib=256)
    enter(cluster, measured)
    enter(cluster, measured._replace(cpu_seconds=None, peak_memory_mib=None))
    assert (total("cores_used"), total("memory_used")) == (HOUR, 256 * HOUR)


def test_the_past_goes_to_whoever_is_adopted_and_stays_with_the_supervisor_of_its_time(cluster, astro, people):
    enter(cluster, first := record(MIDNIGHT, owner="ada", account="optics"))
    assert Consumer.objects.values_list("user", "unlinked_name").get() == (None, "ada")

    ada = User.objects.create_user("ada", supervisor=people.professor)
    login = cluster.logins.create(user=ada, name="ada", origin="linked", state="exists")
    cluster.project_accounts.create(project=astro, name="optics")
    enter(cluster)
    assert total(consumer__user=ada, consumer__supervisor=people.professor, consumer__project=astro) == 4 * HOUR
    assert not Consumer.objects.visible_to(ada), "Only staff say that this login is theirs."

    User.objects.filter(pk=ada.pk).update(supervisor=people.other_professor)
    enter(cluster, first, record(owner="ada", account="optics", cpus=1))
    assert [total(consumer__supervisor=one) for one in (people.professor, people.other_professor)] == [4 * HOUR, HOUR]

    disowned.send(Login, login=login)
    assert set(Consumer.objects.values_list("user", "supervisor", "unlinked_name")) == {(None, None, "ada")}
    enter(cluster)
    assert total(consumer__user=ada) == 5 * HOUR, "It was linked again before the next import."


def held_by(user):
    return sorted(Run.objects.filter(consumer__user=user).values_list("name", flat=True))


@pytest.mark.parametrize("is_linked_first", [False, True])
def test_a_name_that_was_used_before_brings_none_of_its_past(cluster, people, is_linked_first):
    def link():
        made = {"made_at": moment(MIDNIGHT + 9 * HOUR)}
        cluster.logins.create(user=people.student, name="ada", uid=7, origin="linked", state="exists")
        cluster.logins.create(user=people.teammate, name="bob", uid=8, state="exists", **made)

    if is_linked_first:
        link()
    earlier = [("ada", 6, "another uid"), ("ada", 7, "hers"), ("bob", 8, "the same uid"), ("bob", None, "on PBS")]
    enter(cluster, *(record(MIDNIGHT, owner=owner, uid=uid, name=name) for owner, uid, name in earlier))
    if not is_linked_first:
        link()
    later = [(8, "his"), (None, "his on PBS"), (9, "a successor's")]
    enter(cluster, *(record(MIDNIGHT + 9 * HOUR, owner="bob", uid=uid, name=name) for uid, name in later))

    assert (held_by(people.student), held_by(people.teammate)) == (["hers"], ["his", "his on PBS"])
    assert (total(), total(consumer__user=None, consumer__supervisor=None)) == (28 * HOUR, 16 * HOUR)


def test_a_past_stays_with_someone_whose_account_gets_another_uid(cluster, people):
    cluster.logins.create(user=people.student, name="student", uid=7, state="exists")
    enter(cluster, record(uid=7, name="before"))
    cluster.logins.update(uid=8)
    enter(cluster, record(uid=8, name="after"))
    assert held_by(people.student) == ["after", "before"]


def test_a_corrected_supervisor_loses_the_past_also_to_an_import_under_way(login, people):
    book = book_of(login.cluster)
    book.enter([record(MIDNIGHT)])
    editing.change_person(people.student, people.admin, supervisor=people.other_professor)
    book.enter([record(MIDNIGHT), record(MIDNIGHT, partition="gpu")])

    assert not Consumer.objects.visible_to(people.professor)
    assert total(consumer__supervisor=people.other_professor) == 12 * HOUR


@pytest.mark.parametrize("has_left", [False, True])
def test_a_supervisor_who_hands_over_or_leaves_keeps_the_past(login, people, has_left):
    enter(login.cluster, record(MIDNIGHT))
    if has_left:
        User.objects.filter(pk=people.professor.pk).update(is_active=False)
        editing.change_person(people.student, people.admin, supervisor=people.other_professor)
    else:
        supervision.hand_over(people.student, people.admin, people.other_professor)
    enter(login.cluster)
    assert total(consumer__supervisor=people.professor) == 4 * HOUR


def test_an_absurd_amount_of_memory_stops_no_import(cluster):
    enter(cluster, record(MIDNIGHT, memory_mib=MAX_AMOUNT), record(MIDNIGHT))
    assert (total(), total("memory_seconds")) == (8 * HOUR, 1024 * HOUR)


@pytest.mark.parametrize("privacy", [{"jobs": True, "usage": True, "blinds_operator": True}, {"usage": True}])
def test_the_cursor_waits_while_the_operator_is_shown_only_its_own_jobs(cluster, monkeypatch, privacy):
    of_controller = b"ClusterName = lab\nAccountingStorageType = accounting_storage/slurmdbd\n"
    config = Result(0, of_controller + b"SlurmDBD configuration:\nPrivateData = jobs\n", b"")
    monkeypatch.setattr(SshShell, "run", lambda shell, command: config)
    Cluster.objects.update(privacy=privacy)
    with pytest.raises(CommandFailed, match="cannot see everyone's past jobs"):
        import_runs(polled(cluster, MIDNIGHT))
    assert not Ledger.objects.exists()


def test_the_releases_usage_stays_only_where_the_scheduler_has_forgotten_it(login, people):
    cluster, first = login.cluster, date(2026, 2, 28)
    for day, hours in enumerate((5, 7, 99)):
        place = {"cluster": cluster, "user": people.student, "partition": "batch"}
        CountedUsage.objects.create(day=first + timedelta(days=day), core_seconds=hours * HOUR, **place)
    import_module("allocations.migrations.0002_carry_counted_usage").carry(apps, None)
    assert total(consumer__user=people.student) == 111 * HOUR

    # Newest first, as the past is read. The oldest record is from the second day, of which a part is purged.
    for started in (MIDNIGHT + 30 * HOUR, MIDNIGHT + 20 * HOUR, MIDNIGHT + 20 * HOUR):
        enter(cluster, record(started, scheduler_id="7"))
    assert by_day() == {"2026-02-28": 5 * HOUR, "2026-03-01": 7 * HOUR, "2026-03-02": 4 * HOUR}
    assert (total(), CountedUsage.objects.count()) == (16 * HOUR, 3)


def test_old_usage_goes_a_month_at_a_time(cluster, settings):
    settings.PORTAL_KEEP_USAGE_DAYS = 40
    first, _past = days.bounds(days.first_kept_day(), days.first_kept_day())
    enter(cluster, record(first - 2 * HOUR), record(first, cpus=1))
    for rows in retention.outlived():
        rows.delete()
    assert (total(), Run.objects.count()) == (HOUR, 1)


def test_retiring_a_cluster_ends_the_runs_that_nothing_will_tell_of(cluster, people):
    enter(cluster, record(state="running", ended=None))
    retirement.retire(cluster, people.admin)
    assert (Run.objects.get().state, total("runs")) == ("unknown", 1)


class TestWithoutAccounting:
    @pytest.fixture
    def read(self, login):
        Cluster.objects.update(keeps_history=False)
        return lambda at=None: import_runs(polled(login.cluster, at or timezone.now().timestamp()))

    @staticmethod
    def at(hours):
        return datetime.fromtimestamp(MIDNIGHT + hours * HOUR, UTC)

    def test_time_counted_before_the_end_was_known_is_taken_back(self, read, make_job, login, monkeypatch):
        monkeypatch.setattr("allocations.ledger.entering.SEEN_WITHIN_SECONDS", 10**6)
        make_job(state="running", started_at=self.at(-2), ended_at=None)
        read(MIDNIGHT + 5 * HOUR)
        assert total(consumer__user=login.user) == 28 * HOUR
        Job.objects.update(state="completed", raw_state="COMPLETED", ended_at=self.at(-1))
        read(MIDNIGHT + 6 * HOUR)
        assert by_day() == {"2026-02-28": 4 * HOUR}

    @pytest.mark.parametrize(("state", "raw_state", "hours"), [("unknown", "", 1), ("timeout", "TIMEOUT", 20)])
    def test_an_end_that_nobody_saw_is_no_later_than_the_time_limit(self, read, make_job, state, raw_state, hours):
        make_job(state=state, raw_state=raw_state, started_at=self.at(0), ended_at=self.at(20), time_limit=HOUR)
        read()
        assert total() == 4 * HOUR * hours

    def test_the_past_is_read_in_turns_and_the_page_says_how_far(self, read, make_job, people, as_user, monkeypatch):
        make_job(started_at=self.at(0), ended_at=self.at(1))
        with monkeypatch.context() as patch:
            patch.setattr(importing, "TURN_SECONDS", 0)
            assert read() == 0
        page = as_user(people.student).get("/usage/").text
        assert ("still being imported" in page, "own polls" in page, total()) == (True, True, 0)
        assert read() > 0
        assert ("still being imported" in as_user(people.student).get("/usage/").text, total()) == (False, 4 * HOUR)

    def test_on_a_shared_login_a_run_is_its_submitters(self, read, make_job, people):
        make_job(scheduler_id="1", cpus=1)
        make_job(scheduler_id="2", cpus=2, user=people.teammate)
        Cluster.objects.update(identity="shared")
        Job.objects.update(owner="portal")
        read()
        assert [total(consumer__user=user) for user in (people.student, people.teammate)] == [HOUR, 2 * HOUR]
