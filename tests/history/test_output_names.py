"""Output is found wherever Slurm wrote it."""

import pytest

from jobs.models import Job

pytestmark = pytest.mark.several_users


@pytest.mark.parametrize("options", ["-o node-%N.%j.out", "-o digit-%b.%j.out", "-o digit-%3b.%r.%a.out -a 12"])
def test_whatever_the_pattern(lab, options):
    job = lab.submit(lab.login_of("optics01"), f"#SBATCH -p batch {options}\necho hello")
    assert lab.output(lab.until(job, "completed", "follow")) == "hello\n"


def test_whatever_the_bytes_of_its_folder_and_name(lab, client):
    login = lab.login_of("optics02")
    program = (
        r"mkdir $'pasta\xe7\xe3o' && cd pasta* && sbatch --parsable -p batch -J $'\xe9' -o %x.out --wrap 'echo hello'"
    )
    jobs = Job.objects.filter(scheduler_id=lab.sh(login.name, program), state="completed")
    job = lab.eventually(lambda: lab.run("poll") or jobs.first())
    assert (lab.output(job), job.name) == ("hello\n", "\N{REPLACEMENT CHARACTER}")

    client.force_login(login.user)
    assert client.get(job.get_absolute_url()).status_code == 200
