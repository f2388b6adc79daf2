"""Connecting, host keys, diagnosis and the replacing of keys."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from clusters import connections
from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.setup import diagnosis
from clusters.shell import Command, NotSent
from clusters.ssh.keys import fingerprint_of, generate_private_key, public_key_of
from tests.portal.console.test_cluster_settings import save_settings
from tests.support import mail_to

pytestmark = pytest.mark.several_users


def troubles(lab):
    connections.pool.close()
    return {
        finding.link: finding
        for finding in diagnosis.examine(Cluster.objects.get(pk=lab.cluster.pk))
        if not finding.is_setting
        if finding.level != "ok"
    }


def output_of(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def restart_sshd(lab):
    lab.sandbox.stop("sshd")
    lab.sandbox.start("sshd")


def test_an_ordinary_login_behind_a_jump_host_is_enough_to_watch(lab, member, people, as_user):
    staff, page, name = as_user(people.admin), "/clusters/other/connection/", member.name
    places = {"host": "127.0.0.1", "port": lab.cluster.port, "jump_host": "localhost", "jump_port": lab.cluster.port}
    staff.post(
        "/clusters/new/",
        places | {"name": "Other", "slug": "other", "operator": name, "stage": "watch", "identity": "key"},
    )
    assert "changed again" in staff.post(page, {"confirm": "SHA256:other"}, follow=True).text
    staff.post(page, {"confirm": fingerprint_of(lab.sandbox.host_key)})
    waiting = staff.get(page)
    assert "jump host must let the portal in" in waiting.text

    [step] = waiting.context["steps"]
    lab.sh(name, "\n".join(step.lines.splitlines()[-3:-1]))
    staff.post(page, {"confirm": staff.get(page).context["offer"].fingerprint})
    lab.cluster = Cluster.objects.get(slug="other")
    assert [lab.run(routine) for routine in ("poll", "access", "catalog", "drift", "open")] == [""] * 5
    assert all(words in staff.get(page).text for words in ("Slurm 2", "4 a100", "up to 2 d"))
    assert (troubles(lab), mail_to(people.admin.email)) == ({}, [])
    assert "only monitors" in staff.post("/nodes/other/cn01/", {"action": "drain", "reason": "No"}, follow=True).text

    save_settings(staff, "/clusters/other/edit/", stage="submit")
    staff.post(page, {"give-logins": 1})
    assert member.user.logins.count() == 2


def test_a_site_file_pins_a_fingerprint(lab, tmp_path):
    values = {"slug": "other", "name": "Other", "host": "127.0.0.1", "port": lab.cluster.port, "operator": "portal"}
    site = "[[clusters]]\n" + "".join(f"{name} = {value!r}\n" for name, value in values.items())
    (tmp_path / "site.toml").write_text(site)
    line = f'host_keys = ["{fingerprint_of(lab.sandbox.host_key)}"]'
    assert line in output_of("load_site", tmp_path / "site.toml")

    (tmp_path / "site.toml").write_text(site + line)
    output_of("load_site", tmp_path / "site.toml")
    lab.cluster = Cluster.objects.get(slug="other")
    lab.sandbox.trust(operator_key=lab.cluster.operator_public_key, ca_key="")
    assert lab.run("poll") == ""


def test_a_changed_host_key_stops_everything_until_staff_have_looked(lab, member, people, as_user):
    etc, key, staff = lab.sandbox.layout.root / "etc", generate_private_key(), as_user(people.admin)
    with (
        lab.rewritten(etc / "host_key", lambda _old: key),
        lab.rewritten(etc / "host_key.pub", lambda _old: public_key_of(key)),
    ):
        restart_sshd(lab)
        assert "not the one pinned" in lab.run("poll")
        assert fingerprint_of(public_key_of(key)) in staff.get("/clusters/sandbox/connection/").text
    restart_sshd(lab)

    log = lab.sandbox.processes.log("sshd").read_text()
    job = lab.submit(member.user.logins.get(), "true")
    assert (job.state, "until an administrator" in lab.run("poll")) == ("submitting", True)
    with pytest.raises(NotSent):
        shell_of(member.user.logins.get())
    assert lab.sandbox.processes.log("sshd").read_text().count("Accepted") == log.count("Accepted")
    assert [mail.subject for mail in mail_to(people.admin.email)] == ["A host key of Sandbox has changed"]

    staff.post("/clusters/sandbox/connection/", {"confirm": "back"})
    lab.cluster.refresh_from_db()
    lab.send()
    lab.until(job, "completed", "follow")


def test_each_broken_link_is_found_and_has_its_remedy(lab, member):
    etc = lab.sandbox.layout.root / "etc"
    assert troubles(lab) == {}
    # A stand-in for date, since the machine has one clock.
    lab.sh(
        "portal", "mkdir -p late; printf '#!/bin/sh\necho $(($(/bin/date +%%s) - 400))' >late/date; chmod +x late/date"
    )
    lab.sh("portal", "echo 'echo Welcome; PATH=~/late:$PATH' >.bash_profile")
    lab.as_admin("sacctmgr -i modify user portal set adminlevel=none")
    lab.as_admin(f"gpasswd -a portal portal-users; gpasswd -d {member.name} portal-users")
    try:
        with lab.rewritten("/etc/sudoers", lambda text: text.splitlines()[0]):
            found = troubles(lab)
    finally:
        lab.as_admin("rm ~portal/.bash_profile; gpasswd -d portal portal-users")
        lab.as_admin("sacctmgr -i modify user portal set adminlevel=operator")
    failed = ["Clock", "Scheduler rights", "Helper", "Trust in the certificate authority (CA)", "SSH as a person"]
    assert {link: finding.level for link, finding in found.items()} == {
        "Login shell of portal": "warning",
        **dict.fromkeys(failed, "FAILED"),
    }
    assert all(finding.remedy for finding in found.values())

    (etc / "operator.pub").write_text("")
    assert "first block" in troubles(lab)["SSH as the operator"].remedy


@pytest.mark.parametrize("kind", ["ca", "operator"])
def test_a_key_is_replaced_only_once_the_cluster_trusts_the_next(lab, member, kind):
    file = lab.sandbox.layout.root / f"etc/{kind}.pub"
    line = output_of("rotate_key", kind, "sandbox").splitlines()[-1]
    with pytest.raises(CommandError, match="old key stays"):
        output_of("rotate_key", kind, "sandbox", "--finish")

    old = file.read_text()
    file.write_text(f"{old}{line}\n")
    assert old.strip() in output_of("rotate_key", kind, "sandbox", "--finish")
    file.write_text(f"{line}\n")
    assert troubles(lab) == {}
    assert shell_of(member.user.logins.get()).run(Command(["whoami"])).text.strip() == member.name
