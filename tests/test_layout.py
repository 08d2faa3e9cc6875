"""Holds the layout that docs/architecture.md draws."""

import ast
import configparser
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LIBRARY = {"corpora", "preprocessing", "mortality", "eval"}
# The longest key that a module's name starts with says which other parts it may import.
MAY_IMPORT = {
    "corpora": set(),
    "preprocessing": {"corpora"},
    "mortality": {"corpora"},
    "eval": {"corpora"},
    "seq2seq": LIBRARY,
    "seq2seq.retrieval": LIBRARY,
    "seq2seq.baselines": LIBRARY,
    "seq2seq.model": LIBRARY | {"seq2seq.retrieval"},
    "seq2seq.inference": LIBRARY | {"seq2seq.retrieval", "seq2seq.model"},
    "seq2seq.training": LIBRARY | {"seq2seq.retrieval", "seq2seq.model", "seq2seq.inference"},
    "seq2seq.underlying": LIBRARY | {"seq2seq.model", "seq2seq.training"},
}
FILES = [path for top in ("app", "seq2seq", *LIBRARY) for path in (ROOT / top).rglob("*.py")]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["icdseq", *(part for part in parts if part not in ("app", "__init__"))])


MODULES = {module_name(path): path for path in FILES}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names if node.module in MODULES)
            yield from (name if name in MODULES else node.module for name in names)


def part_of(module):
    return max((part for part in MAY_IMPORT if f"{module}.".startswith(f"icdseq.{part}.")), key=len, default="app")


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_go_one_way(part):
    own = {module: set(map(part_of, imports(path))) for module, path in MODULES.items() if part_of(module) == part}
    assert own
    assert {module: wrong for module, used in own.items() if (wrong := used - MAY_IMPORT[part] - {part})} == {}


def test_no_modules_import_each_other():
    order = list(TopologicalSorter({module: set(imports(path)) for module, path in MODULES.items()}).static_order())
    assert order.index("icdseq.corpora.records") < order.index("icdseq.coder")


def test_a_folder_shows_its_parts_at_a_glance():
    sizes = Counter(path.parent for path in FILES if not path.name.startswith("__"))
    assert {folder: size for folder, size in sizes.items() if size > 13} == {}


def test_the_wheel_has_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    packages = {module for module, path in MODULES.items() if path.name == "__init__.py"}
    assert set(setup["options"]["packages"].split()) == packages
