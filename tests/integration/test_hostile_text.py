"""Hostile text on its way through SSH to a real shell, sbatch, scontrol and useradd."""

import re
from urllib.parse import urlencode

import pytest
from hypothesis import example, given

from clusters import connections
from clusters.shell import Command, NotSent, bash
from jobs.composer.forms.slurm import SlurmForm
from jobs.models import Job
from tests.hostile import SHELL, TEXT, examples, markup_in, text_fields
from tests.integration.conftest import new_name
from tests.integration.folder_driver import Folder

SCRIPT = "#!/bin/bash\ntrue\n"
NAME = TEXT.map(lambda text: text.replace("/", "|"))  # With a slash it is a path.
# sbatch rewords what the other fields hold, or refuses it.
PASSED_ON = {"name": "job-name", "stdout": "output", "stderr": "error", "directory": "chdir"}


@pytest.fixture
def person(lab, member, as_user):
    """Afterwards, nothing that they typed has been run."""

    class Person:
        client = as_user(member.user)
        send = Folder(lab, member, client, api=None).send

        def sh(self, program, *arguments):
            return lab.typed_by(member, program, *arguments)

    lab.run("poll")
    yield Person()
    assert Person().sh("find ~ -name pwned").stdout == b""


@examples(10, 300)
@given(text=TEXT)
def test_an_argument_the_input_and_a_variable_arrive_as_they_were_sent(lab, text):
    command = Command(bash('printf %s "$1" "$WORD"; cat', text), stdin=text, env={"WORD": text}, login_shell=False)
    if "\0" in text:
        with pytest.raises(NotSent, match="NUL"):
            connections.operator_shell(lab.cluster).run(command)
    else:
        assert connections.operator_shell(lab.cluster).run(command).stdout == text.encode() * 3


def test_what_a_person_types_stays_text(lab, person):
    """One test, since admitting the person takes longer than any of these."""
    for check in (_file_names, _directives, _folders_and_script_names):
        examples(0, 25)(given(text=NAME)(example(text=SHELL)(example(text="a\0b")(check))))(lab, person)


def _file_names(lab, person, text):
    folder, name = new_name(), f"a{text}z"  # The forms trim a name.
    person.sh('mkdir ~/"$1"', folder)

    def ask(method, page, path, data=None, **query):
        address = f"/files/{page}?{urlencode({'path': path, **query})}"
        is_transfer = page in ("upload/", "download/")
        answer = person.send(method, address, data) if is_transfer else getattr(person.client, method)(address, data)
        assert answer.status_code < 500
        assert "html" not in answer.headers.get("Content-Type", "") or not markup_in(answer.text)
        return answer

    made = ask("post", "create/", folder, {"name": name})
    ask("post", "upload/", f"{folder}/{name}", b"first", name=name)
    ask("post", "rename/", f"{folder}/{name}/{name}", {"name": f"{name}2"})
    ask("post", "save/", f"{folder}/{name}/{name}2", {"text": text, "regardless": 1})
    ask("get", "", f"{folder}/{name}")
    fetched = ask("get", "download/", f"{folder}/{name}/{name}2")
    found = person.sh('cd ~/"$1"; find . -type f -print0', folder).stdout.decode()
    if "\0" in text:
        assert (found, "NUL" in made.text) == ("", True)
    else:
        assert found == f"./{name}/{name}2\0"
        assert fetched.content.decode().split() == text.split()
        assert not re.search(r"[\r\n]", fetched.headers["Content-Disposition"])


def _directives(lab, person, text):
    for name in text_fields(SlurmForm.base_fields):
        sent = {"script": SCRIPT, "action": "field", "target": name, name: text}
        answer = person.client.post("/jobs/new/sandbox/edit/", sent).json()
        if answer["script"] == SCRIPT:
            assert answer["errors"] or not text.strip(), name
            continue
        said = person.sh('cd /; printf %s "$1" | sbatch -v --test-only 2>&1', answer["script"]).stdout.decode()
        table = re.search(r"defined options\n.*?-\n(.*?)sbatch: -+ -+\n", said, re.DOTALL)
        read = dict(re.findall(r"(?m)^sbatch: ([\w-]+) *: (.*)$", table[1])) if table else {}
        assert len(read.keys() - {"test-only", "verbose"}) <= 1, name
        if name in PASSED_ON:
            assert read[PASSED_ON[name]].endswith(text.strip()), name


def _folders_and_script_names(lab, person, text):
    folder, before = f"{new_name()}{text}z", set(Job.objects.all())
    if "\0" not in text:
        person.sh('mkdir ~/"$1"', folder)
    sent = {
        "script": '#!/bin/bash\n#SBATCH -o /dev/null\nprintf %s "$PWD" >out\n',
        "folder": folder,
        "script_name": f"a{text}",
    }
    page = person.client.post("/jobs/new/", sent | {"anyway": 1})
    if "\0" in text:
        assert (set(Job.objects.all()), "Null characters" in page.text) == (before, True)
        return
    [job] = set(Job.objects.all()) - before
    lab.send()
    lab.until(job, "completed", "follow")
    assert person.sh('cat ~/"$1"/out', folder).stdout.decode().endswith(f"/{folder}")
    assert not markup_in(person.client.get(job.get_absolute_url()).text)


@pytest.fixture
def may_drain(lab):
    """A Slurm operator may not."""
    operator = lab.cluster.operator
    lab.as_admin(f"sacctmgr -i modify user {operator} set adminlevel=admin")
    lab.eventually(lambda: "AdminLevel=Admin" in lab.as_admin(f"scontrol show assoc_mgr users={operator} flags=users"))
    lab.run("poll")
    yield
    lab.as_admin(f"sacctmgr -i modify user {operator} set adminlevel=operator")


@examples(0, 25)
@given(text=TEXT)
@example(text=f"{SHELL} State=DOWN")
def test_a_reason_for_draining_a_node_is_only_its_reason(lab, may_drain, people, as_user, text):
    page = as_user(people.admin).post("/nodes/sandbox/cn03/", {"action": "drain", "reason": f"a{text}z"})
    if "\0" in text:
        assert "Null characters" in page.text
        return
    try:
        assert not lab.run("intervene")
        state, reason = lab.as_admin("sinfo --noheader --nodes=cn03 --format=%T:%E").split(":", 1)
    finally:
        lab.as_admin("scontrol update NodeName=cn03 State=RESUME || true")
    assert state.startswith("drain")
    assert " ".join(f"a{text}z".split()) in reason


@pytest.mark.several_users
@examples(0, 8)
@given(text=TEXT.map(lambda text: text.replace("\0", "")))
@example(text=f":0:0,,,,\n{SHELL}")
def test_a_full_name_stays_in_its_place_in_the_password_file(lab, text):
    login = lab.approve()
    login.user.name = text[:150]
    login.user.save()
    lab.until(login, "ready", "access")
    _name, _password, uid, _gid, gecos, _home, _shell = lab.as_admin(f"getent passwd {login.name}").split(":")
    assert (int(uid), len(gecos.split(","))) == (login.uid, 5)
