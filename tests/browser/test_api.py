import os
import subprocess

from tests.support import blocks_of


def test_the_manuals_examples_print_what_it_says(demo, tmp_path):
    variables = {"PORTAL": demo.url, "TOKEN": demo.people["student"]["token"]}
    argv = ["bash", "-eo", "pipefail", "-c", "".join(blocks_of("api.md"))]
    done = subprocess.run(argv, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True, timeout=90)
    assert (done.stdout, done.stderr) == ("".join(blocks_of("api.md", "text")), "")
