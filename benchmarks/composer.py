"""Measures the composer on a demo of its own, and the script reader by itself.

Usage: .venv/bin/python -m benchmarks.composer
"""

import statistics
import tempfile
import timeit
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from tests.fixtures.running_demo import RunningDemo, launch_chromium

ROUNDS = 31
MIB = 1024 * 1024
SHAPES = {
    "directives": "#SBATCH --job-name='a b' -N 2  # note\n",
    "commands": 'srun ./simulate --step "$SLURM_JOB_ID" >log.txt\n',
    "mistakes": "#SBATCH --partiton=gpu stray\n",
    "one line": "#SBATCH -Ja",
}

# From the input event until the editor shows the new value, by the browser's own clock.
FIELD_TO_SCRIPT = """async (name) => {
  const field = document.getElementById("id_name"), script = document.querySelector(".cm-content");
  const began = performance.now();
  field.value = name;
  field.dispatchEvent(new InputEvent("input", { bubbles: true }));
  while (!script.textContent.includes(name)) await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - began;
}"""
PLAIN_PAGE = """async () => {
  const began = performance.now();
  await (await fetch("/projects/")).text();
  return performance.now() - began;
}"""
PAGE_BYTES = """() => ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type))
  .reduce((sum, entry) => sum + entry.encodedBodySize, 0)"""


def measure_reader() -> None:
    for shape, line in SHAPES.items():
        seconds = []
        for size in (MIB // 8, MIB):
            read = partial(DIALECTS["slurm"].read, "#!/bin/bash\n" + line * (size // len(line)), Flavour())
            seconds.append(min(timeit.repeat(read, number=1, repeat=3)))
        print(f"Reading 1 MiB of {shape}: {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.1f}x an eighth of it")


def measure_page(page: Page, url: str) -> None:
    page.goto(f"{url}/jobs/new/")
    print(f"The page with all that it loads: {page.evaluate(PAGE_BYTES) / 1000:.0f} kB gzipped")
    edits = [page.evaluate(FIELD_TO_SCRIPT, f"round-{number}-") for number in range(ROUNDS)]
    plain = statistics.median(page.evaluate(PLAIN_PAGE) for _ in range(ROUNDS))
    median = statistics.median(edits)
    print(f"Field to script: median {median:.0f} ms, worst {max(edits):.0f} ms, {median / plain:.1f}x a plain page")


def main() -> None:
    measure_reader()
    with tempfile.TemporaryDirectory() as data_dir, sync_playwright() as playwright:
        demo = RunningDemo(Path(data_dir))
        try:
            demo.start()
            measure_page(demo.signed_in(launch_chromium(playwright), "student"), demo.url)
        finally:
            demo.stop()
            demo.sandbox.wipe()


if __name__ == "__main__":
    main()
