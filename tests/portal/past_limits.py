"""Each limit, given far too much. test_limits.py runs this file in a process of its own, which caps itself.

The caps are generous: they catch what explodes or never ends, and time nothing.
"""

import io
import resource
import signal
import time
import zipfile
import zlib

import pytest
from django.core.exceptions import ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request

from accounts import roster
from accounts.auth import own_keys, rate_limits, tokens
from accounts.forms.picker import PeopleField
from accounts.models import ApiToken, SshKey
from clusters.models import Cluster
from clusters.schedulers import DIALECTS, indices
from clusters.schedulers.pbs import queues
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.scripts import MAX_COMPONENTS, MAX_PROBLEMS, Flavour
from clusters.schedulers.slurm import nodes
from clusters.shell import ReplyLost
from clusters.ssh.deadline import Deadline
from clusters.ssh.shell import _drain
from core.errors import Conflict, TooManyAttempts
from files import paths
from jobs.composer import markers, saved
from jobs.detail.output import Chunk
from jobs.models import JobTemplate, Submission
from jobs.submission import services
from portal.environment import Environment
from portal.site_file import SiteFileError, load_site
from tests.fixtures import seeds
from tests.fixtures.seeds import SHEET

MAX_MEMORY = 1024 * 2**20
MAX_CPU_SECONDS = 20
"""For each test."""
MIB = 2**20
SCRIPT = "#!/bin/bash\n"


@pytest.fixture(autouse=True)
def _capped():
    signal.signal(signal.SIGXCPU, lambda *_: pytest.fail("It ran out of CPU time."))
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + MAX_CPU_SECONDS, hard))


@pytest.fixture
def edit(login, as_user):
    def edit(scheduler="slurm", **data):
        Cluster.objects.update(scheduler=scheduler)
        return client.post("/jobs/new/lab/edit/", {"script": SCRIPT} | data)

    client = as_user(login.user)
    return edit


# Requests


@pytest.mark.parametrize(
    ("method", "path", "words"),
    [("POST", "/api/v1/jobs/", "too large"), ("POST", "/apply/", "too large"), ("POST", "/files/upload/", "rsync")],
)
def test_a_body_is_refused_before_it_is_read(client, db, method, path, words):
    answer = client.generic(method, path, b"x", "application/octet-stream", CONTENT_LENGTH=str(2**50))
    assert (answer.status_code, words in answer.text) == (413, True)


def test_the_fields_of_a_form(client, db):
    assert client.post("/apply/", "a=&" * MIB, "application/x-www-form-urlencoded").status_code == 400


@pytest.mark.parametrize(
    ("who", "path", "fields", "others"),
    [
        (None, "/sign-in/", ["username"], {"password": "x"}),
        (None, "/password/", ["email"], {}),
        (None, "/apply/", ["name", "email", "affiliation", "purpose", "ssh_key"], {}),
        ("student", "/profile/", ["name"], {}),
        ("student", "/profile/keys/", ["key", "label"], {}),
        ("student", "/projects/astro/", ["reason"], {}),
        ("professor", "/classes/new/", ["name"], {}),
    ],
)
def test_text_in_a_form(client, people, astro, who, path, fields, others):
    if who:
        client.force_login(getattr(people, who))
    form = client.post(path, dict.fromkeys(fields, "a" * MIB) | others).context["form"]
    assert [name for name in fields if not form.has_error(name, "max_length")] == []


@pytest.mark.parametrize(("text", "words"), [("a " * MIB, "at most 20000"), ("見" * 20000, "Nobody here")], ids=len)
def test_a_list_of_people(people, text, words):
    with pytest.raises(ValidationError, match=words):
        PeopleField().clean(text)


def test_a_page_of_the_api(rf):
    request = Request(rf.get("/", {"page_size": 10**9}))
    assert len(GenericAPIView.pagination_class().paginate_queryset(range(10**9), request)) == 1000


def test_the_rate_of_the_api(login, api, monkeypatch):
    monkeypatch.setattr("rest_framework.throttling.UserRateThrottle.THROTTLE_RATES", {"user": "2/minute"})
    client = api(login.user)
    last = [client.get("/api/v1/nodes/") for _ in range(3)][-1]
    assert (last.status_code, 0 < int(last["Retry-After"]) <= 60) == (429, True)


@pytest.mark.parametrize(
    "limit", [limit for limit in vars(rate_limits).values() if isinstance(limit, rate_limits.RateLimit)], ids=str
)
def test_a_rate(db, limit):
    for _ in range(limit.count):
        limit.record("someone")
    with pytest.raises(TooManyAttempts, match=f"Try again in {limit.minutes} minutes"):
        limit.spend("someone")
    limit.spend("someone else")


# What one person may keep


def test_tokens(people):
    ApiToken.objects.bulk_create(ApiToken(user=people.student, digest=str(n)) for n in range(tokens.MAX_TOKENS))
    with pytest.raises(Conflict, match="Revoke one first"):
        tokens.create_token(people.student, "one more")


def test_keys(people):
    SshKey.objects.bulk_create(SshKey(user=people.student, key=str(n)) for n in range(own_keys.MAX_KEYS))
    with pytest.raises(ValidationError, match="Remove one first"):
        own_keys.add_key(people.student, seeds.public_keys()[0].decode())


def test_templates(login):
    own = {"owner": login.user, "cluster": login.cluster, "script": SCRIPT}
    JobTemplate.objects.bulk_create(JobTemplate(name=str(n), **own) for n in range(saved.MAX_TEMPLATES))
    with pytest.raises(ValidationError, match="Delete one first"):
        saved.save_template(JobTemplate(name="one more", **own), login.user)


def test_jobs_that_wait_to_be_sent(login, api, monkeypatch):
    def submit(key):
        return client.post("/api/v1/jobs/", {"cluster": "lab", "script": SCRIPT}, headers={"Idempotency-Key": key})

    monkeypatch.setattr(services, "MAX_UNSENT", 2)
    client = api(login.user)
    assert [submit(key).status_code for key in "abca"] == [202, 202, 429, 202]
    Submission.objects.filter(idempotency_key="a").update(due_at=None)
    assert submit("c").status_code == 202


# Scripts


@pytest.mark.parametrize("field", ["script", "directory"])
def test_a_submission(login, api, field):
    answer = api(login.user).post("/api/v1/jobs/", {"cluster": "lab", "script": SCRIPT, field: "#" * 4 * MIB})
    assert (answer.status_code, "at most 1 MiB" in answer.text or "no more than 1024" in answer.text) == (400, True)


@pytest.mark.parametrize(
    ("scheduler", "data", "words"),
    [
        ("slurm", {"script": "#" * 4 * MIB}, "at most 1 MiB"),
        ("slurm", {"action": "field", "target": "name", "name": "a" * MIB}, "at most 200 characters"),
        ("pbs", {"action": "field", "target": "job_resources", "job_resources": "a=bb," * 100_000}, "at most 1000"),
        ("pbs", {"action": "field", "target": "job_resources", "job_resources": "a=bb," * 150}, "Write NAME=VALUE"),
        ("slurm", {"action": "block", "target": "modules", "use-modules": 1, "modules-names": "a" * MIB}, "at most"),
        (
            "slurm",
            {"action": "block", "target": "sweep", "use-sweep": 1, "sweep-variable": "V", "sweep-values": "1\n" * MIB},
            "at most 10000 values",
        ),
        (
            "slurm",
            {"action": "field", "target": "nodes", "script": SCRIPT + "#SBATCH -N1\n" * 1000},
            "too many times",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_in_the_composer(edit, scheduler, data, words):
    assert words in str(edit(scheduler, **data).json()["errors"])


def test_moving_a_long_script_of_many_components(edit):
    script = SCRIPT + "#SBATCH -n1\n#SBATCH hetjob\n" * 127 + f"# {'note ' * 40_000}\n"
    [problem] = edit("pbs", script=script).context["editor"].problems()
    assert "too long" in edit("pbs", script=script, action="fix", target=problem["key"]).json()["errors"][""]


def test_a_dependency_on_a_job_with_an_endless_id(edit):
    answer = edit(script=f"{SCRIPT}#SBATCH -d afterok:{'1' * 60_000}\n")
    assert "dependency_unknown_to_slurm" in [problem.code for problem in answer.context["editor"].reading.problems]


@pytest.mark.parametrize(
    ("scheduler", "header", "code"),
    [
        ("slurm", "#SBATCH hetjob\n" * 20_000, "too_many_components"),
        ("pbs", "#PBS -l select=1" + "+1" * 100_000, "too_many_components"),
        ("slurm", "#SBATCH --nodse=1\n" * 10_000, "misspelt_option"),
        ("pbs", "#PBS -l " + ",".join(f"walltim{n}" for n in range(10_000)), "pbs_doubtful_resource"),
        ("slurm", "#SBATCH \u2013J " + '\\"' * 100_000, "pasted_character"),
        ("pbs", "#PBS \u2013N " + '\\"' * 100_000, "pasted_character"),
    ],
    ids=lambda value: value[:20],
)
def test_components_and_problems(scheduler, header, code):
    reading = DIALECTS[scheduler].read(SCRIPT + header, Flavour())
    assert code in [problem.code for problem in reading.problems]
    assert len(reading.components) <= MAX_COMPONENTS
    assert len(reading.problems) <= MAX_PROBLEMS + 1


def test_mail_types_that_add_up():
    script = f"{SCRIPT}#SBATCH --mail-type=END,{'x' * 600_000}\n" + "#SBATCH --mail-type=END\n" * 15_000
    assert DIALECTS["slurm"].read(script, Flavour()).components[0].mail_events.startswith("END,")


def test_blocks():
    assert len(markers.find(markers.wrap("a", {}, "") * 20_000)) == markers.MAX_BLOCKS


# Rosters


def workbook(rows=b"", **parts):
    template, _sheet = seeds.workbook()
    sheet = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>%b'
    parts[SHEET], packed = sheet % rows + b"</sheetData></worksheet>", io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(template)) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in {*source.namelist(), *parts}:
            content = parts[name] if name in parts else source.read(name)
            archive.writestr(name, content(source.read(name)) if callable(content) else content)
    return packed.getvalue()


def lying_workbook():
    """A part that unpacks to 1.5 GiB, and says that it has 100 bytes, with their right checksum."""
    packer, packed = zlib.compressobj(wbits=-15), io.BytesIO()
    piece = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", piece * 1536)
        [part] = archive.infolist()
        part.compress_type, part.file_size, part.CRC = zipfile.ZIP_DEFLATED, 100, zlib.crc32(bytes(100))
    return packed.getvalue()


TOO_LONG, TOO_LARGE = "more than 5,000 rows", "workbook is too large"
ROSTERS = {
    "bytes": (lambda: b"a" * 50 * MIB, "over 5 MiB"),
    "lines": (lambda: b"\n" * 5 * MIB, TOO_LONG),
    "addresses": (lambda: b"a@b.org " * 20_000, TOO_LONG),
    "columns": (lambda: b"," * MIB + b"x", "no e-mail addresses"),
    "accents": (lambda: "a\u0301".encode() + "\u0316\u0301".encode() * 200_000, "no e-mail addresses"),
    "unpacked bytes": (lambda: workbook(b" " * 40 * MIB), TOO_LARGE),
    "a false size": (lying_workbook, "damaged"),
    "tags": (lambda: workbook(b"<row/>" * 2 * MIB), TOO_LARGE),
    "a row's number": (lambda: workbook(b'<row r="999999999999"/>'), TOO_LARGE),
    "text": (lambda: workbook(b'<row><c t="str"><v>%b</v></c></row>' % (b"a" * 6 * MIB)), TOO_LARGE),
    "sheets": (
        lambda: workbook(
            **{"xl/workbook.xml": lambda xml: xml.replace(b"<sheets>", b"<sheets>" + b"<sheet />" * 9999)}
        ),
        TOO_LARGE,
    ),
    "entities": (lambda: workbook(**{"xl/workbook.xml": b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "damaged"),
}


@pytest.mark.parametrize("kind", ROSTERS)
def test_a_roster(kind):
    make, words = ROSTERS[kind]
    found = roster.read_roster(make())
    assert (found.people, [words in problem.message for problem in found.problems]) == ([], [True])


# What comes from the cluster, or goes to it


@pytest.mark.parametrize("hosts", ["cn[1-999999999999]", "a[1-999]b[1-999]c[1-999]", "a[1-2]" * 100_000], ids=len)
def test_a_list_of_hosts_stays_folded(hosts):
    assert nodes.expand(f"login[1-2],{hosts}") == ["login1", "login2", hosts]


def test_many_lists_of_hosts_share_the_limit():
    assert len(nodes.expand(",".join(["cn[1-60000]"] * 10_000))) == 60_000 + 9_999


def test_an_array_is_counted_and_never_unfolded():
    assert sum(map(len, indices.runs("0-999999999," * 1000))) == 10**12


def test_a_command_that_prints_for_ever(monkeypatch):
    class Endless:
        eof_received = closed = False

        def recv_ready(self):
            return True

        def recv(self, size):
            return bytes(size)

    monkeypatch.setattr("selectors.DefaultSelector.register", lambda *_: None)
    with pytest.raises(ReplyLost, match=f"printed more than {128 * MIB} bytes"):
        _drain(Endless(), Deadline(600), 128 * MIB)


def test_a_line_of_output_that_never_ends():
    assert Chunk("out", b"\x1b[" * (MIB // 2)).as_on_a_terminal["next"] == MIB - 2


@pytest.mark.parametrize("path", ["a" * MIB, "a/" * MIB], ids=len)
def test_a_path(login, path):
    with pytest.raises(ValidationError, match="too long"):
        paths.RemotePath.typed(login, path)


def test_a_limit_of_a_queue_that_is_never_closed():
    queue = {"queue_type": "Execution", "max_run": "[u:" * 100_000 + ",[u:PBS_GENERIC=2]"}
    [partition] = queues.describe({"q": queue}, Server({}), lambda: "vm", {})
    assert [(limit.amount, limit.value) for limit in partition.limits] == [("jobs", 2)]


@pytest.mark.parametrize(
    "document",
    [{"people": [{"email": "a" * MIB}]}, {"projects": [{"slug": "a", "name": "a", "coordinators": ["a" * MIB]}]}],
)
def test_an_address_in_a_site_file(people, document):
    with pytest.raises(SiteFileError):
        load_site(document)


def test_a_long_line_of_settings(tmp_path):
    (tmp_path / "settings.env").write_text(f"PORTAL_FUZZED=a{' ' * MIB}b\n")
    assert Environment(tmp_path / "settings.env")("PORTAL_FUZZED", str.split) == ["a", "b"]
