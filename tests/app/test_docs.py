"""Runs the docs' `python` blocks, and their `console` blocks, whose output must contain the lines shown."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(python|console)\n(.*?)^```", page.read_text("utf-8"))


def is_printed(shown, printed):
    """Spacing is free, and a figure may be out by 0.02, as int8 arithmetic differs between processors."""
    figure = r"(\b[01]\.\d+)"
    parts = re.split(figure, " ".join(shown.split()))
    pattern = figure.join(map(re.escape, parts[::2]))
    return any(
        all(abs(float(one) - float(other)) <= 0.02 for one, other in zip(found.groups(), parts[1::2], strict=True))
        for found in re.finditer(pattern, " ".join(printed.split()))
    )


def test_a_wrong_figure_is_noticed():
    assert [is_printed(f"I10 {figure}", "  I10   0.96  x") for figure in ("0.95", "0.90")] == [True, False]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for kind, block in blocks(page):
        if kind == "python":
            exec(block, names)
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block):
            done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", check=False)
            assert done.returncode == 0, done.stderr
            printed = done.stdout + done.stderr
            assert [line for line in shown.splitlines() if not is_printed(line, printed)] == [], command


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_dask_example_codes_on_a_local_cluster(tmp_path):
    from dask.distributed import Client

    parts = [{"id": ["1", "2"], "text": ["HTA", "Choc cardiogénique"]}, {"id": ["2"], "text": ["IDM"]}]
    for name, columns in ("in", ["text"]), ("keyed", ["id", "text"]):
        (tmp_path / name).mkdir()
        for number, part in enumerate(parts):
            pandas.DataFrame(part)[columns].to_parquet(tmp_path / f"{name}/part.{number}.parquet")
    code_parquet = runpy.run_path(str(ROOT / "examples/dask_coding.py"))["code_parquet"]
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        code_parquet(client, str(tmp_path / "in"), str(tmp_path / "out"), "fr")
        code_parquet(client, str(tmp_path / "keyed"), str(tmp_path / "causes"), "fr")
    assert pandas.read_parquet(tmp_path / "out")["predicted"].tolist() == ["I10", "R570", "I219"]
    causes = pandas.read_parquet(tmp_path / "causes").set_index("text")["predicted_underlying"]
    assert causes.to_dict() == {"HTA": "I10", "Choc cardiogénique": "I219", "IDM": "I219"}
