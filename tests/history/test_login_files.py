"""A script runs from the portal as it does from the person's shell."""

import pytest

from clusters.connections import shell_of
from clusters.shell import Command, LoginEnded, NotSent, bash

pytestmark = pytest.mark.several_users


def with_file(lab, name, text):
    login = lab.login_of(lab.twin_of("optics01"))
    lab.sh(login.name, 'echo "$2" >>"$1"', name, text)
    return login


def printed(login, program, **options):
    return shell_of(login).run(Command(bash(program), interactive=True, **options)).text.strip()


@pytest.mark.parametrize(("name", "file"), [("uses_tcsh", "cshrc"), ("uses_zsh", "zshrc"), ("execs_zsh", "zshrc")])
def test_the_persons_own_shell_gives_the_environment(lab, name, file):
    assert printed(lab.login_of(name), "echo $SAMPLE_FROM; type -t module").split() == [file, "function"]


@pytest.mark.parametrize("interactive", [True, False])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".bash_profile", "read -p 'Load it? ' first; read -n1 second"),
        (".bash_profile", "exec tcsh -l"),
        (".bash_profile", "zsh; exit"),
        (".bash_profile", "set -eux -o verbose"),
        (".bashrc", "exec zsh"),
        (".bashrc", "[ -t 0 ] || { echo 'not a terminal' >&2; exit 1; }"),
    ],
)
def test_a_command_gets_past_login_files(lab, file, text, interactive):
    command = Command(["cat"], stdin="whole\n", interactive=interactive)
    assert shell_of(with_file(lab, file, text)).run(command).text == "whole\n"


def test_a_command_leaves_nothing_in_the_history(lab):
    login = with_file(lab, ".bash_history", "ls")
    assert printed(login, "echo ran") == "ran"
    assert lab.sh(login.name, "cat .bash_history") == "ls"


def test_a_login_that_ends_or_insists_is_named_and_runs_nothing(lab):
    ends = with_file(lab, ".bash_profile", "echo 'Ask for access first'; exit 1")
    with pytest.raises(LoginEnded, match="Ask for access first"):
        printed(ends, "touch ran")

    insists = with_file(lab, ".bash_profile", 'echo "Agree?"; until [ "$a" = y ]; do read a || exit; done')
    with pytest.raises(NotSent, match=r"waiting for an answer\. Agree\?"):
        printed(insists, "touch ran", seconds=4)
    assert not any("ran" in lab.sh(login.name, "ls").split() for login in (ends, insists))


def output_of(lab, login, body):
    return lab.output(lab.until(lab.submit(login, f"#SBATCH -p batch\n{body}"), "completed", "follow"))


def test_conda_is_found_below_the_early_return(lab):
    assert output_of(lab, lab.login_of("uses_conda"), "conda --version") == "conda 0.0 sample\n"


@pytest.mark.parametrize(("directive", "account"), [("", "neuro"), ("#SBATCH -A genomics", "genomics")])
def test_a_variable_applies_only_where_the_script_is_silent(lab, directive, account):
    assert output_of(lab, lab.login_of("sets_account"), f"{directive}\necho $SLURM_JOB_ACCOUNT") == f"{account}\n"


def test_the_composer_shows_the_variables_and_keeps_none_that_may_be_secret(lab, as_user):
    login = with_file(lab, ".bashrc", "export SBATCH_QOS=unheard SBATCH_EXPORT='ALL,KEY=<b>' SBATCH_WAIT=1")
    client, address = as_user(login.user), f"/jobs/new/{lab.cluster.slug}"
    assert (lab.run("poll"), lab.run("catalog")) == ("", "")
    assert f"{address}/variables/" in client.get("/jobs/new/").text

    shown = client.get(f"{address}/variables/").text
    assert "SBATCH_EXPORT=ALL,KEY=&lt;b&gt;\nSBATCH_QOS=unheard\n</pre>" in shown
    login.refresh_from_db()
    assert login.variables == {"SBATCH_QOS": "unheard"}
    script = "#!/bin/bash\n#SBATCH -p batch\ntrue\n"
    assert "unheard" in client.post(f"{address}/edit/", {"script": script, "action": "type"}).json()["report"]


def test_a_variable_does_not_undo_a_directive_through_another_option(lab):
    login = with_file(
        lab, ".bashrc", "export SBATCH_MEM_PER_CPU=3G SBATCH_TIMELIMIT=9 SBATCH_WAIT=1 SBATCH_PARTITION=gpu"
    )
    job = lab.until(lab.submit(login, "#SBATCH -p batch --mem=100 -t 5\nsleep 100"), "running", "follow")
    assert (job.partition, job.memory_mib, job.time_limit) == ("batch", 100, 300)


def test_a_job_that_login_files_stop_is_rejected_with_their_words(lab):
    job = lab.submit(with_file(lab, ".bash_profile", "echo 'Ask for access first'; exit"), "true")
    assert (job.state, job.submission.problem, lab.copies_of(job)) == ("rejected", "login_files", 0)
    assert "Ask for access first" in job.submission.message
