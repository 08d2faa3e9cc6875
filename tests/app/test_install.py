"""What a new user meets first."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

needs_make = pytest.mark.skipif(not shutil.which("make") or sys.platform != "linux", reason="needs make on Linux")


def test_version_and_help(command):
    assert command("--version").stdout == f"icdseq {version('icdseq')}\n"
    listed = command("--help").stdout
    assert all(f" {name} " in listed for name in ("code", "train", "evaluate", "serve", "fairseq", "--version"))


@pytest.mark.parametrize("name", ["code", "select", "train", "evaluate", "serve"])
def test_help_shows_no_python_types(in_process, name):
    shown = in_process(name, "--help").out
    assert "--help" in shown and "<bool>" not in shown and "list[" not in shown


def test_coding_training_and_serving_leave_no_telemetry_or_other_trace(root, tmp_path):
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}

    def run(*arguments):
        line = [sys.executable, *map(str, arguments)]
        return subprocess.run(line, env=environment | {"HOME": str(home)}, capture_output=True, text=True, check=True)

    run("-m", "icdseq", "code", "stroke")
    run("-c", "import icdseq.service.server, icdseq; icdseq.Coder.load().code(['stroke']); icdseq.Selector.load()")
    settings = "--lang", "en", "--from-scratch", "--epochs", 3, "--out", tmp_path / "model"
    said = run("-m", "icdseq", "train", "--data", root / "examples/en.tsv", *settings).stderr
    assert list(home.rglob("*")) == []
    assert said.splitlines()[-1].startswith("wrote ")  # and no report of leaks after it


@pytest.fixture
def make(root, tmp_path):
    """Run make in a bare copy, on a machine whose only Python is a newer one."""
    for name in "Makefile", ".python-version", "setup.cfg", "constraints.txt":
        shutil.copy(root / name, tmp_path)
    (programs := tmp_path / "bin").mkdir()
    for name in "make", "cat", "grep":
        (programs / name).symlink_to(shutil.which(name))

    def run(*arguments, **scripts):
        for name, script in ({"python3": "echo Python 3.15.1"} | scripts).items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        line = [programs / "make", *arguments]
        return subprocess.run(line, cwd=tmp_path, env={"PATH": programs}, capture_output=True, text=True, check=False)

    return run


@needs_make
def test_make_says_how_to_get_the_interpreter_or_finds_it(make):
    done = make("demo")
    assert done.returncode and done.stderr.startswith("icdseq needs Python 3.14; install it, or install uv")
    assert "uv venv" in make("-n", "demo", uv="true").stdout
    assert "python -m venv" in make("-n", "demo", python="echo Python 3.14.2").stdout


@needs_make
def test_the_demo_installs_no_extra(make):
    assert "-e '.'" in make("-n", "demo").stdout and "-e '.[dev]'" in make("-n", "test").stdout
