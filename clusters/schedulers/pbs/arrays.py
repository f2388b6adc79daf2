"""Runs some of an array's tasks again."""

import math


def rerun_tasks(whole: str, tasks: list[int]) -> tuple[str, str]:
    """PBS tells a task no bounds. It has only ranges, of two indices or more, but a step may leap over the last."""
    first, last = tasks[0], tasks[-1]
    step = math.gcd(*(task - first for task in tasks)) or 2
    array = f"{first}-{max(last, first + 1)}" + (f":{step}" if step > 1 else "")
    guard = f"case $PBS_ARRAY_INDEX in {'|'.join(map(str, tasks))}) ;; *) exit 0 ;; esac\n"
    return array, f"# Any other task leaves at once.\n{guard}"
