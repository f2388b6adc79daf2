"""Uses a portal as a site would, and leaves it with work under way.

It runs inside release 0.1, so it imports that release's names. Do not change them when today's modules move.
"""

import secrets
import time
import uuid
from datetime import timedelta
from unittest import mock

from django.conf import settings
from django.test import Client
from django.utils import timezone

from accounts import (
    admission,
    ends,
    enrolment,
    inbox,
    memberships,
    outbox,
    own_keys,
    passwords,
    renewals,
    roster,
    second_factor,
    single_sign_on,
    supervision,
    tokens,
)
from accounts.models import AccountRequest, Project, User
from clusters import connections, interventions, rotation, routines
from clusters.access import claims, importing, logins
from clusters.models import Cluster, Login
from clusters.schedulers.slurm import Slurm
from clusters.shell import Command, ReplyLost, bash
from clusters.ssh import SshShell
from clusters.ssh.keys import generate_private_key, public_key_of
from jobs import job_folder, sending, submission
from jobs.composer import saved
from jobs.composer.blocks import all_blocks
from jobs.composer.composition import Composer
from jobs.composer.workbench import Workbench
from jobs.files.commands import run_here
from jobs.files.places import Place
from jobs.models import Draft, Job, JobTemplate, Usage
from portal import tasks
from portal.demo.pbs_sample import describe_pbs_sample

LOGINS = ("student", "researcher", "suspended", "expired")


def range_first(scheduler, *arguments, queue=Slurm.queue):
    """squeue prints a cancelled range before or after its tasks, and only the first order misleads the release."""
    return sorted(queue(scheduler, *arguments), key=lambda report: report.id)


@mock.patch.object(Slurm, "queue", range_first)
def main(password, gate, webhook):
    """The jobs that are left running wait for the file `gate`. Gives what people hold outside the portal."""
    admit_people()
    grant_access()
    leave_requests()
    held = hand_out_credentials(password)
    held["jobs"] = run_jobs(gate) | run_jobs_that_are_stored_wrongly(gate)
    close_accounts()
    administer()
    held["scripts"] = save_scripts()
    outbox.send_due_mail()

    # From here on, no worker runs.
    held["jobs"] |= leave_jobs_unsent()
    passwords.send_password_link("lecturer@example.org")
    notices = {"on_failure": "on", "by_mail": "on", "webhook": webhook}
    assert browser_of("researcher").post("/notices/", notices).status_code == 302
    connections.pool.close()
    return held


def person(username):
    return User.objects.get(username=username)


def login_of(username):
    return lab().logins.get(user__username=username)


def lab():
    return Cluster.objects.get(slug="lab")


def in_days(days):
    return timezone.localdate() + timedelta(days=days)


def browser_of(username):
    client = Client(headers={"Host": "localhost"})
    client.force_login(person(username))
    return client


def work(*names):
    """What a worker would do."""
    for name in names:
        routines.request_run(lab(), name)
        lab().routines.filter(name=name).update(leased_until=timezone.now())
        routines.run_if_due(lab().pk, name)


def work_until(is_done, *names):
    deadline = time.monotonic() + 90
    while not is_done():
        assert time.monotonic() < deadline, list(lab().routines.values_list("name", "error"))
        work(*names)
        time.sleep(0.2)


def request_account(name, **fields):
    described = {"name": f"Sample {name.title()}", "email": f"{name}@example.org", "affiliation": "物理学科"}
    request = AccountRequest(login=name, purpose="Work on\ntwo lines, ç", **described, **fields)
    admission.apply(request)
    return request


def admit_people():
    professor = person("professor")
    for name in LOGINS:
        request = request_account(name, supervisor=professor, ssh_key=public_key_of(generate_private_key()))
        admission.confirm(request)
        admission.approve(request, professor, "I know them.")
    own_keys.add_key(person("student"), public_key_of(generate_private_key()), "Laptop")
    lab().logins.filter(name="researcher").update(uses_key=True)
    logins.change_identity(lab().logins.filter(name="researcher"))
    work("poll")
    work_until(lambda: lab().logins.filter(state=Login.State.READY).count() == len(LOGINS), "access")
    single_sign_on.person_for("https://id.example.org", "sample-subject", ["student@example.org"])
    supervision.set_preferences(professor, wants_digest=True, delegate=person("lecturer"), delegate_until=in_days(9))
    User.objects.filter(username="expired").update(language="ja", time_zone="Asia/Tokyo")


def grant_access():
    astro, coordinator = Project.objects.get(), person("coordinator")
    memberships.decline(memberships.request_access(astro, person("student"), "Curiosity"), coordinator, "Say more.")
    memberships.withdraw(memberships.request_access(astro, person("student"), "A mistake"), person("student"))
    inbox.ask(memberships.request_access(astro, person("student"), "My thesis"), coordinator, "For how long?")
    for name in ("researcher", "suspended", "expired"):
        memberships.add_member(astro, coordinator, person(name), in_days(200), "In the group.")
    work_until(lambda: astro.memberships.filter(state="active").count() == 3, "access")


def leave_requests():
    professor = person("professor")
    request_account("unconfirmed", supervisor=professor)
    admission.confirm(request_account("stranger", unlisted_name="Sample Visitor", unlisted_email="visitor@example.org"))
    admission.confirm(request_account("newprofessor", is_professor=True))
    admission.confirm(declined := request_account("declined", supervisor=professor))
    admission.decline(declined, professor, "Not my student.")
    admission.confirm(pending := request_account("applicant", supervisor=professor))
    inbox.ask(pending, professor, "Which group?")
    inbox.answer(pending, "Yours.")
    enrolment.enrol(professor, professor, "Physics 101", [roster.Person(1, "Sample Pupil", "pupil@example.org")], None)
    researcher = person("researcher")
    renewal = renewals.request_renewal(researcher, researcher.memberships.get(), in_days(300), "Another paper")
    renewals.approve(renewal, person("coordinator"), "Gladly.")
    renewals.request_renewal(person("student"), None, in_days(800), "My doctorate")


def hand_out_credentials(password):
    names = ("admin", "professor", "coordinator", *LOGINS)
    first = person("admin")
    first.set_password(password)
    User.objects.filter(username__in=names).update(password=first.password)  # Hashing is slow by design.
    key = secrets.token_bytes(20)
    recovery_codes = second_factor.set_up(
        person("coordinator"), key, second_factor.totp(key).generate(time.time()).decode()
    )
    held = {name: tokens.create_token(person(name), "Scripts") for name in names}
    held["read only"] = tokens.create_token(person("student"), "Board", ["jobs"], is_read_only=True, ends_on=in_days(9))
    held["revoked"] = tokens.create_token(person("student"), "Lost")
    tokens.revoke_token(person("student").api_tokens.get(name="Lost"), person("student"))
    tokens.use_token(held["student"])
    return {
        "tokens": held,
        "cookies": {name: {settings.SESSION_COOKIE_NAME: browser_of(name).session.session_key} for name in names},
        "totp_key": key.hex(),
        "recovery_codes": recovery_codes,
    }


def script_of(name, body, options=""):
    return f"#!/bin/bash\n#SBATCH --job-name={name} --time=30 --mem=50M {options}\n\n{body}\n"


def staged(username, script):
    bench = Workbench(login_of(username))
    values = {"staging-inputs": "input", "staging-results": "result", "staging-margin": 60}
    return Composer(bench).set_block(script, all_blocks(bench, values)["staging"])


def submit(username, script):
    return submission.submit_job(person(username), lab(), script)


def type_in_shell(username, program):
    done = connections.shell_of(login_of(username)).run(Command(bash(program)))
    assert done.status == 0, done.message


def run_jobs(gate):
    work("catalog")
    wait = f"until [ -e {gate} ]; do sleep 0.2; done"
    type_in_shell("student", "echo seed >input; sbatch --job-name=shell --mem=50M --wrap='echo From a shell'")
    jobs = {
        "completed": submit("student", script_of("completed", "sleep 1; echo Расчёт окончен", "-p gpu --gres=gpu:1")),
        "failed": submit("student", script_of("failed", "exit 3").replace("\n", "\r\n")),
        "rejected": submit("student", script_of("rejected", "true", "--partition=none")),
        "cancelled": submit("student", script_of("cancelled", "true")),
        "array": submit("student", script_of("array", "echo Task $SLURM_ARRAY_TASK_ID", "--array=1-3")),
        "project": submit("researcher", script_of("project", "sleep 1", "--partition=astro --account=astro")),
        "held": submit("student", script_of("held", "echo Released", "--hold")),
        "running": submit("student", staged("student", script_of("running", f"{wait}; cp input result; echo Done"))),
        "running array": submit(
            "student", script_of("running-array", f'[ "$SLURM_ARRAY_TASK_ID" = 1 ] || {wait}', "--array=1-3%1")
        ),
    }
    submission.cancel_job(jobs["cancelled"], person("student"))
    sending.send_due(lab())

    def has_settled():
        unfinished = dict(Job.objects.unfinished().values_list("name", "state"))
        is_half_done = jobs["running array"].children.filter(state="completed").exists()
        return is_half_done and unfinished == {"held": "held", "running": "running", "running-array": "running"}

    work_until(has_settled, "poll")
    work_until(lambda: Usage.objects.count() >= 2, "count", "notice")
    return {name: job.pk for name, job in jobs.items()}


def run_jobs_that_are_stored_wrongly(gate):
    """The release makes a command its job's title, and leaves the tasks of an array cancelled by name running."""
    wait = f"until [ -e {gate} ]; do sleep 0.2; done"
    command = run_here(Place.typed(login_of("student"), "~"), "echo sample-secret", uuid.uuid4())
    array = submit("student", script_of("abandoned", wait, "--array=1-3%1"))
    sending.send_due(lab())
    work_until(array.children.filter(state="running").exists, "poll")
    type_in_shell("student", "scancel --name=abandoned")
    work_until(lambda: not Job.objects.unfinished().filter(pk__in=[command.pk, array.pk]), "poll")
    return {"command": command.pk, "abandoned": array.pk}


def close_accounts():
    memberships.revoke(person("suspended").memberships.get(), person("coordinator"), "Left the group.")
    ends.suspend(person("suspended"), person("admin"), "Shared their password.")
    ends.set_end(person("expired"), person("admin"), in_days(-1))
    memberships.set_end(person("expired").memberships.get(), person("coordinator"), in_days(-1))
    ends.expire()
    ends.set_end(person("researcher"), person("admin"), in_days(20))
    ends.warn()
    work_until(lambda: lab().logins.filter(state=Login.State.CLOSED).count() == 2, "access")


def administer():
    admin = person("admin")
    importing.take_in(lab(), admin, importing.survey(lab()), [], [])
    claims.start(lab(), "veteran", None, "Sample Veteran", "veteran@example.org")
    interventions.intervene(admin, lab(), "drain", "gpu02", "A fan is loud")
    work("intervene", "drift", "poll")
    rotation.begin(lab(), "ca")
    rotation.begin(lab(), "operator")
    announcement = {"text": "The machine room is painted on Friday.", "starts_at": f"{in_days(-1)}T09:00"}
    assert browser_of("admin").post("/admin/clusters/announcement/add/", announcement).status_code == 302
    mistake = announcement | {"text": "A mistake"}
    assert browser_of("admin").post("/admin/clusters/announcement/add/", mistake).status_code == 302
    assert browser_of("admin").post("/admin/clusters/announcement/2/delete/", {"post": "yes"}).status_code == 302
    describe_pbs_sample()
    tasks.pulse()


def save_scripts():
    """Gives each one's address in the composer, with a line that only it has."""
    student, astro = person("student"), Project.objects.get()
    draft = Draft(user=student, cluster=lab(), title="Черновик", script=staged("student", script_of("a", "./drafted")))
    saved.save_draft(draft)
    own = JobTemplate(cluster=lab(), name="Staged", script=staged("student", script_of("b", "./templated")))
    saved.save_template(own, student)
    shared = JobTemplate(cluster=lab(), name="Ours", project=astro, script=script_of("c", "./shared"))
    saved.save_template(shared, person("researcher"))
    return {f"draft={draft.pk}": "./drafted", f"template={own.pk}": "./templated"}


def leave_jobs_unsent():
    def lose_the_reply(shell, command, run=SshShell.run):
        result = run(shell, command)
        if job_folder.SUBMIT in command.argv:
            raise ReplyLost("The connection broke.")
        return result

    unconfirmed = submit("student", script_of("unconfirmed", "true"))
    with mock.patch.object(SshShell, "run", lose_the_reply):
        sending.send_due(lab())
    unsent = submission.submit_job(person("student"), lab(), "#!/bin/sh\n#SBATCH -J unsent\ntrue\n", key="sample-key")
    assert [Job.objects.get(pk=job.pk).state for job in (unconfirmed, unsent)] == ["unconfirmed", "submitting"]
    return {"unconfirmed": unconfirmed.pk, "unsent": unsent.pk}
