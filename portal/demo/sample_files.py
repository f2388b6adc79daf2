"""A file of each kind that has a preview. Every figure in them comes from the formula below."""

import io
import json
import math
import tarfile
import time
from base64 import b64encode

import openpyxl
from PIL import Image, ImageDraw

from portal.sandbox import Sandbox

FOLDER = "sample-files"
COLUMNS = ("radius_kpc", "speed_km_s", "source")
CURVE = [(step / 4, round(60 * (1 - math.exp(-step / 8)), 2), "sample") for step in range(41)]
POINTS = [(round(50 + 55 * radius), round(320 - 4.5 * speed)) for radius, speed, _source in CURVE]
TITLE = "Sample rotation curve (made-up data)"
README = """\
# Sample files

These files were generated for the demo, and describe **no real galaxy**. Each shows one kind of preview.

| File | Shows | Rows |
|---|---|--:|
| [curve.csv](curve.csv), [curve.xlsx](curve.xlsx) | A table | 41 |
| [analysis.ipynb](analysis.ipynb) | A notebook, with its outputs | |
| [curve.png](curve.png), [curve.svg](curve.svg), [curve.pdf](curve.pdf) | Pictures and PDF | |
| [count.sh](count.sh) | A script to submit. Then open `count.log`, and choose **Follow** | |

![The sample curve](curve.svg)
"""
SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=sample-count
#SBATCH --time=00:05:00
#SBATCH --output=count.log

for step in $(seq 120); do echo "step $step of 120 (sample job)"; sleep 1; done
"""


def put_in_home(sandbox: Sandbox, user: str) -> None:
    """Unless they are there, since the visitor may have edited them."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, data in samples().items():
            entry = tarfile.TarInfo(f"{FOLDER}/{name}")
            entry.size, entry.mtime = len(data), int(time.time()) - 86400
            tar.addfile(entry, io.BytesIO(data))
    program = f"cd && [ ! -e {FOLDER} ] && base64 -d | tar -x"
    sandbox.run(user, "bash", "-c", program, stdin=b64encode(archive.getvalue()).decode())


def samples() -> dict[str, bytes]:
    return {
        "README.md": README.encode(),
        "count.sh": SCRIPT.encode(),
        "curve.csv": "".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *CURVE]).encode(),
        "curve.xlsx": _workbook(),
        "curve.png": _plot("PNG"),
        "curve.pdf": _plot("PDF"),
        "curve.svg": _drawing().encode(),
        "analysis.ipynb": json.dumps(_notebook(), indent=1).encode(),
    }


def _workbook() -> bytes:
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Sample curve")
    for row in [COLUMNS, *CURVE]:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def _plot(kind: str) -> bytes:
    picture, saved = Image.new("RGB", (640, 360), "white"), io.BytesIO()
    pen = ImageDraw.Draw(picture)
    pen.line([(50, 40), (50, 320), (610, 320)], "grey")
    pen.line(POINTS, "steelblue", 3, joint="curve")
    pen.text((50, 12), TITLE, "black", font_size=16)
    picture.save(saved, kind)
    return saved.getvalue()


def _drawing() -> str:
    points = " ".join(f"{x},{y}" for x, y in POINTS)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360" viewBox="0 0 640 360">\n'
        f'  <text x="50" y="26" font-family="sans-serif">{TITLE}</text>\n'
        '  <path d="M50 40V320H610" fill="none" stroke="grey"/>\n'
        f'  <polyline points="{points}" style="fill: none; stroke: steelblue; stroke-width: 3"/>\n'
        "</svg>\n"
    )


def _notebook() -> dict[str, object]:
    header = "".join(f"<th>{name}</th>" for name in COLUMNS)
    rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in CURVE[:3])
    shown = {"output_type": "display_data", "metadata": {}}
    error = {"ename": "KeyError", "evalue": "'mass'", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'mass'"]}
    steps = {
        'import pandas\n\ncurve = pandas.read_csv("curve.csv")  # Sample data\nprint(len(curve), "rows")': {
            "output_type": "stream",
            "name": "stdout",
            "text": f"{len(CURVE)} rows\n",
        },
        "curve.head(3)": shown | {"data": {"text/html": f"<table><tr>{header}</tr>{rows}</table>"}},
        'curve.plot("radius_kpc");': shown
        | {"data": {"image/png": b64encode(_plot("PNG")).decode(), "text/plain": TITLE}},
        'curve["mass"]': {"output_type": "error", **error},
    }
    introduction = "# A sample notebook\n\nIt was *generated* for the demo, with its outputs, and never run."
    cells: list[object] = [{"cell_type": "markdown", "metadata": {}, "source": introduction}]
    for count, (source, output) in enumerate(steps.items(), 1):
        cells.append(
            {"cell_type": "code", "metadata": {}, "execution_count": count, "source": source, "outputs": [output]}
        )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}, "cells": cells}
