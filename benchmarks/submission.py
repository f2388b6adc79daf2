"""Times a submission against `sbatch` and `ssh host sbatch`, and the end of a job against 200 others.

Usage, as root: .venv/bin/python -m benchmarks.submission
"""

import statistics
import subprocess
import time

from playwright.sync_api import sync_playwright

from benchmarks.installation import Installation, installed
from benchmarks.timing import median_ms_on, timed, wait_for
from portal.data_dir import write_private
from tests.fixtures.running_demo import launch_chromium

ROUNDS, ACTIVE = 31, 200
PERSON = "sample0"
SBATCH = ["sbatch", "--hold", "--wrap=true"]


def ssh_command(site: Installation) -> list[str]:
    from clusters.encryption import decrypt
    from clusters.models import Cluster

    cluster, key, known = Cluster.objects.get(), site.folder / "key", site.folder / "known_hosts"
    write_private(key, decrypt(cluster.encrypted_operator_key))
    known.write_text(f"[{cluster.host}]:{cluster.port} {cluster.host_keys[0]}\n")
    options = ["-F", "none", "-i", str(key), "-o", f"UserKnownHostsFile={known}", "-p", str(cluster.port)]
    return ["ssh", *options, f"{cluster.operator}@{cluster.host}"]


def submit(site: Installation) -> tuple[float, float]:
    """Seconds until the answer, which follows the commit, and until the database has the scheduler's id."""
    from jobs.models import Job

    began = time.perf_counter()
    job = site.submit(PERSON, "#SBATCH --hold", "true")
    acknowledged = time.perf_counter() - began
    wait_for(Job.objects.filter(pk=job).exclude(scheduler_id="").exists, pause=0.004)
    return acknowledged, time.perf_counter() - began


def submissions(site: Installation) -> None:
    ssh, rounds = [*ssh_command(site), *SBATCH], []
    for _round in range(ROUNDS):
        time.sleep(0.3)
        rounds.append((*submit(site), timed(lambda: subprocess.run(ssh, check=True, capture_output=True))))
    acknowledged, with_id, over_ssh = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    bare = median_ms_on(site.sandbox, PERSON, SBATCH, ROUNDS)
    login_shell = median_ms_on(site.sandbox, PERSON, ["bash", "--login", "-c", "true"], ROUNDS)
    print(f"A login shell starts in {login_shell:.0f} ms")
    print(f"Acknowledged: {acknowledged:.1f} ms; sbatch {bare:.1f} ms ({acknowledged / bare:.2f}x)")
    print(f"To the scheduler's id: {with_id:.0f} ms; ssh host sbatch {over_ssh:.0f} ms ({with_id / over_ssh:.2f}x)")


def endings(site: Installation) -> None:
    """From a job's last command until its open page says so. The lengths vary, to miss the polls' rhythm."""
    others = [site.submit(PERSON, "sleep 3000") for _job in range(ACTIVE)]
    wait_for(lambda: not site.has(PERSON, others[-1], scheduler_id=None), 120)
    url, delays = f"http://127.0.0.1:{site.machines[0].port}", []
    session = site.session_of(PERSON)
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": url}])
        for number in range(15):
            job = site.submit(PERSON, "#SBATCH --partition=gpu", f"sleep {3 + number * 0.17}", "date +%s.%N")
            page.goto(f"{url}/jobs/{job}/")
            page.wait_for_function("() => document.querySelector('#job-state .good')", polling=20)
            delays.append(time.time() - float(site.api(PERSON, f"jobs/{job}/output/")[1]))
    print(
        f"A job's end to its page, among {ACTIVE}: median {statistics.median(delays):.1f} s, worst {max(delays):.1f} s"
    )


def main() -> None:
    with installed(people=1) as site:
        submissions(site)
        endings(site)


if __name__ == "__main__":
    main()
