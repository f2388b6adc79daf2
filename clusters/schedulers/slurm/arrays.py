"""Runs some of an array's tasks again."""

import re

from clusters.schedulers.indices import each, folded


def rerun_tasks(whole: str, tasks: list[int]) -> tuple[str, str]:
    """As sbatch sets them: the step is the first that is written, even in a list of several ranges."""
    indices, step = each(whole), re.search(r":(\d+)", whole)
    bounds = {"COUNT": len(indices), "MIN": min(indices), "MAX": max(indices), "STEP": int(step[1]) if step else 1}
    exports = "".join(f"export SLURM_ARRAY_TASK_{name}={value}\n" for name, value in bounds.items())
    return folded(tasks), f"# These tasks see the bounds of the whole array.\n{exports}"
