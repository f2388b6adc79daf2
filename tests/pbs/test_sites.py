"""Servers that are set up in other ways than ours: what their jobs hold, and what the composer foresees."""

import pytest

from clusters.snapshot.capacity import Capacity
from jobs.composer import sizes
from jobs.composer.context import ComposerContext
from jobs.composer.openings import openings
from tests.pbs.sites import script_for, site, verdict_of  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def run(pbs, member):
    return lambda options: pbs.until(pbs.start(member, script_for(options)), "running", "follow")


def test_a_job_is_charged_what_it_holds(pbs, member, site, run):
    site.qmgr("set queue pair resources_max.ngpus = 4")
    site.look(member)
    jobs = [
        run("-q pair -l select=1:ncpus=2:host=a6500g10"),
        run("-l select=1:ncpus=1,place=excl"),
        run("-q pair -l select=1:ncpus=1:host=cn2,place=excl"),
        pbs.start(member, script_for("-q pair -l select=1:ncpus=3:host=cn2")),
    ]
    site.look(member)

    held = [(2, 0), (20, 4), (8, 0), (3, 0)]
    assert [member.jobs.values_list("cpus", "gpus").get(pk=job.pk) for job in jobs] == held
    assert list(pbs.cluster.queue.order_by("number").values_list("cpus", "gpus")) == held


def test_a_job_that_takes_a_host_holds_each_of_its_vnodes(member, site, run):
    site.look(member)
    job = run("-l select=1:ncpus=1,place=exclhost")
    assert (job.cpus, job.gpus) == (40, 8)


def test_gpus_that_two_vnodes_share_are_counted_once_and_open_to_both(pbs, member, site, run):
    site.qmgr("set node a6500g10[0] resources_available.ngpus = @a6500g10[1]")
    run("-l select=1:ngpus=3:vnode=a6500g10[0]")
    context = site.look(member)

    assert Capacity.of(pbs.cluster).gpu_supply == [("", 1, 4)]
    verdicts = [verdict_of(context, f"-l select=1:ngpus={gpus}:vnode=a6500g10[0]") for gpus in (1, 4, 5)]
    assert verdicts == ["runs", "waits", "never starts"]


def test_valid_jobs_are_not_stopped(member, site, run):
    site.qmgr(
        *(f"create queue {name} queue_type=Execution,enabled=True,started=True" for name in ("gpu", "small", "cpu")),
        "set queue gpu resources_min.ngpus = 1",
        'set queue gpu max_run_res.ncpus = "[u:PBS_GENERIC=1]"',
        'set queue small max_queued_res.ncpus = "[u:PBS_GENERIC=4]"',
        "create queue entry queue_type=Route",
        'set queue entry route_destinations = "gpu,small,cpu"',
        "set queue entry enabled = True, started = True",
    )
    landings = {
        "-q entry -l select=1:ncpus=2:ngpus=0": "small",
        "-q entry -l select=1:ncpus=6:ngpus=0": "cpu",
        "-l select=1:ngpus=8": "a6500g10_short",
    }
    context = site.look(member)
    assert [verdict_of(context, options) for options in landings] == ["runs"] * 3
    assert verdict_of(context, "-q gpu -l select=1:ngpus=0") == "refused"
    assert [run(options).partition for options in landings] == list(landings.values())


@pytest.mark.parametrize("who", ["g:user02", "p:PBS_GENERIC", "u:PBS_GENERIC", "o:PBS_ALL"])
def test_a_cap_that_is_reached_leaves_no_room(member, site, run, who):
    site.qmgr(f'set queue pair max_run_res.ncpus = "[{who}=4]"')
    run("-q pair -l select=1:ncpus=3")
    context = site.look(member)
    verdicts = [verdict_of(context, f"-q pair -l select=1:ncpus={cores}") for cores in (1, 2, 5)]
    assert verdicts == ["runs", "waits", "never starts"]

    run("-q pair -l select=1:ncpus=1")
    assert not any("pair" in opening.partitions for opening in openings(site.look(member))[1])


def test_an_exclusive_job_needs_an_empty_vnode(member, site, run):
    run("-q pair -l select=1:ncpus=1:host=a6500g10")
    context = site.look(member)
    asked = ["-l select=1,place=excl", "-l select=2,place=vscatter:excl", "-l select=1,place=exclhost"]
    assert [verdict_of(context, options) for options in asked] == ["runs", "waits", "waits"]


@pytest.mark.parametrize("what", ["queue pair started", "server scheduling"])
def test_what_is_stopped_has_no_room(member, site, what):
    site.qmgr(f"set {what} = False")
    context = site.look(member)
    assert verdict_of(context, "-q pair") == "waits"
    assert {card.free for card in sizes.cards(context) if card.size.partition == "pair"} == {0}


def test_a_reservation_to_come_leaves_room_only_for_jobs_that_end_before_it(member, site):
    own = site.reserve(member, 3600, "select=1:ncpus=6:host=cn2")
    context = site.look(member)
    asked = [f"-q pair -l select=1:host=cn2:ncpus={size}" for size in ("4,walltime=30:00", "4", "2,walltime=2:00:00")]
    assert [verdict_of(context, options) for options in (*asked, f"-q {own}")] == ["runs", "waits", "runs", "waits"]


def test_ones_own_reservation_has_room_on_a_full_node_and_a_queue_named_like_one_is_shown(pbs, member, site, run):
    site.qmgr("create queue R740 queue_type=Execution,enabled=True,started=True")
    own = site.reserve(member, 8, "select=1:ncpus=8:host=cn2")
    pbs.eventually(lambda: site.look(member).offers[own].partition.starts_jobs)
    run(f"-q {own} -l select=1:ncpus=5")
    context = site.look(member)

    assert [verdict_of(context, f"-q {own} -l select=1:ncpus={n}") for n in (3, 4, 9)] == ["runs", "waits", "refused"]
    assert verdict_of(context, "-q pair -l select=1:host=cn2") == "waits"
    assert [opening.node.free_cpus for opening in openings(context)[1] if opening.partitions == [own]] == [3]
    assert list(pbs.cluster.partitions.filter(is_hidden=True).values_list("name", flat=True)) == [own]
    assert verdict_of(context, "-q R740") == "runs"


def state_after_a_cycle(pbs, login, options):
    job_id = pbs.typed_by(login, 'printf %s "$1" | qsub -f', script_for(options)).text.strip()
    settled = f"until qstat -f {job_id} | grep -q 'comment = '; do sleep 0.1; done"
    return pbs.as_admin(f"{settled}; qstat -f {job_id} | sed -n 's/^ *job_state = //p'; qdel -W force {job_id}")


def assert_verdicts(pbs, member, site, expected):
    """The composer gives each, and the server starts just those that are said to run."""
    context = site.look(member)
    assert {options: verdict_of(context, options) for options in expected} == expected
    states = {options: state_after_a_cycle(pbs, member, options) for options in expected}
    assert states == {options: "R" if verdict == "runs" else "Q" for options, verdict in expected.items()}


def test_chunks_are_placed_in_the_order_written(pbs, member, site):
    site.qmgr("create queue any queue_type=Execution,enabled=True,started=True")
    expected = {
        "-q any -l select=2:mem=1gb+1:mem=100gb,place=vscatter": "never starts",
        "-q any -l select=1:mem=100gb+2:mem=1gb,place=vscatter": "runs",
        "-q any -l select=1:ncpus=1+1:ngpus=1,place=scatter": "never starts",
        "-q any -l select=1:ngpus=1+1:ncpus=1,place=scatter": "runs",
        "-q any -l select=5:ncpus=8+1:ncpus=1:ngpus=1": "runs",
        "-q any -l select=6:ncpus=8": "never starts",
        "-q any -l select=1:ncpus=8:ngpus=1+5:ncpus=8": "never starts",
        "-q any -l select=4:ncpus=8+2:ncpus=8": "runs",
        "-q any -l select=3:ncpus=12": "never starts",
        "-q any -l select=3:ncpus=12,place=pack": "never starts",
        "-q any -l select=2:ncpus=12+1:ncpus=16,place=pack": "runs",
    }
    assert_verdicts(pbs, member, site, expected)


def test_a_vnodes_priority_changes_which_is_tried_first(pbs, member, site):
    site.qmgr("set node cn2 priority = 10")
    assert_verdicts(pbs, member, site, {"-q pair -l select=1:ncpus=1+1:ngpus=1,place=scatter": "runs"})


def test_under_vscatter_a_chunk_is_split_only_where_the_queue_has_one_host(pbs, member, site):
    site.qmgr("create queue own queue_type=Execution,enabled=True,started=True")
    wide = "-q own -l select=1:ngpus=6"
    assert_verdicts(pbs, member, site, {wide: "runs", f"{wide},place=vscatter": "never starts"})
    site.qmgr("set node a6500g10[0] queue = own", "set node a6500g10[1] queue = own")
    assert_verdicts(pbs, member, site, {f"{wide},place=vscatter": "runs"})


def test_shared_gpus_cannot_be_had_while_the_vnode_that_holds_them_is_full(pbs, member, site, run):
    site.qmgr("set node a6500g10[0] resources_available.ngpus = @a6500g10[1]")
    run("-l select=1:ncpus=20:vnode=a6500g10[1]")
    assert_verdicts(pbs, member, site, {"-l select=1:ngpus=1": "waits", "-l ngpus=1": "waits", "-l ncpus=1": "runs"})
    assert Capacity.of(pbs.cluster).gpu_supply == [("", 0, 4)]


def test_openpbs_23_overlooks_a_reservation_for_a_chunk_that_ends_with_zero(pbs, member, site):
    site.reserve(member, 3600, "select=2:ncpus=4:host=a6500g10,place=vscatter:excl")
    expected = {
        "-l select=1:ncpus=8:ngpus=0": "runs",
        "-l ngpus=0,ncpus=8": "runs",
        "-l select=1:ngpus=0:ncpus=8": "waits",
        "-l select=1:ngpus=0": "waits",
        "-l select=1:ncpus=24:ngpus=0": "waits",
        "-q pair -l select=1:ncpus=12:ngpus=0+1:ncpus=8": "runs",
        "-q pair -l select=1:ncpus=8:ngpus=0+1:ncpus=12": "waits",
    }
    assert_verdicts(pbs, member, site, expected)

    pbs.configure(version="20.0.1")
    member.cluster = pbs.cluster
    assert verdict_of(ComposerContext(member), "-l select=1:ncpus=8:ngpus=0") == "waits"
