"""An sshd that someone else configured."""

import signal
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F
from django.urls import reverse

from accounts.models import Attempt
from clusters import connections
from clusters.connections import certified_shell, operator_shell
from clusters.setup import diagnosis
from clusters.shell import Command, NotSent
from clusters.ssh import HostKeyMismatch, LoginRefused, SecondFactorAsked

pytestmark = pytest.mark.several_users
TRUE = Command(["true"], login_shell=False)


def restart(lab):
    connections.pool.close()
    lab.sandbox.processes.find("sshd").send_signal(signal.SIGHUP)
    lab.eventually(lambda: lab.sandbox.run("root", "ssh-keyscan", "-p", str(lab.cluster.port), "127.0.0.1").stdout)


@contextmanager
def sshd_with(lab, before, after=""):
    path = lab.sandbox.layout.root / "etc/sshd_config"
    own_key = "#HostKey" if "HostKey" in before else "HostKey"
    try:
        with lab.rewritten(path, lambda text: f"{before}\n{text.replace('HostKey', own_key)}\n{after}"):
            restart(lab)
            yield
    finally:
        restart(lab)


def works(lab):
    lab.cluster.refresh_from_db()
    return operator_shell(lab.cluster).run(TRUE).status == 0


@pytest.mark.parametrize("is_reached_again", [True, False])
def test_each_login_node_is_confirmed_once(lab, client, people, tmp_path, is_reached_again):
    client.force_login(people.admin)
    page = connection_page(lab)
    lab.sh("root", 'ssh-keygen -q -t ed25519 -N "" -f "$1"', str(key := tmp_path / "key"))
    fingerprint = lab.sh("root", 'ssh-keygen -lf "$1"', str(key)).split()[1]

    def confirm():
        assert f'name="add" value="{fingerprint}"' in client.get(page).text
        assert "changed again" in client.post(page, {"add": "SHA256:other"}, follow=True).text
        client.post(page, {"add": fingerprint})

    with sshd_with(lab, f"HostKey {key}"):
        with pytest.raises(HostKeyMismatch):
            works(lab)
        if is_reached_again:
            confirm()
    if not is_reached_again:
        confirm()

    assert works(lab)
    with sshd_with(lab, f"HostKey {key}"):
        assert works(lab)


def connection_page(lab):
    return reverse("cluster-connection", args=[lab.cluster.slug])


def test_a_second_factor_is_named_with_lines_that_exempt_the_portal(lab):
    demand = "KbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive"
    with sshd_with(lab, demand):
        with pytest.raises(SecondFactorAsked, match="second factor") as asked:
            works(lab)
        [finding] = diagnosis.examine(lab.cluster)
        assert "second factor" in finding.words
        assert "sshd_config" in finding.remedy
    with sshd_with(lab, demand, "\n".join(str(asked.value).split('"')[1::2])):
        assert works(lab)


def test_one_persons_refused_logins_do_not_block_the_portal(lab):
    has_penalties = b"persourcepenalties" in Path("/usr/sbin/sshd").read_bytes()
    with sshd_with(lab, "PerSourcePenalties yes" if has_penalties else ""):
        errors = []
        for _attempt in range(10):
            with pytest.raises(NotSent) as refusal:
                certified_shell(lab.cluster, "nobody").run(TRUE)
            errors.append(refusal.type)
        assert errors == [LoginRefused] * 3 + [NotSent] * 7
        assert works(lab)

    Attempt.objects.update(at=F("at") - timedelta(minutes=10))
    with pytest.raises(LoginRefused):
        certified_shell(lab.cluster, "nobody").run(TRUE)
