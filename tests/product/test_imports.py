"""Imports point one way, in the order that docs/architecture.md gives."""

import ast
import re
from graphlib import TopologicalSorter

import pytest
from support import ROOT

SOURCE = ROOT / "src/bayesift"
ORDER = re.search(r"(?s)```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"))[1]
LINES = {
    name: number for number, line in enumerate(ORDER.splitlines()) for name in line.split(", ")
}
APART = {"probability", "naive_bayes", "table"}
BENEATH_THE_FILTER = {"ledger", "live", "senders", "tokens"}


def modules():
    """Each file, its package and its syntax tree."""
    for path in SOURCE.rglob("*.py"):
        file = path.relative_to(SOURCE)
        package = file.with_suffix("").parts[0]
        if not package.startswith("__"):
            yield file.as_posix(), package, ast.parse(path.read_bytes())


def imports():
    """(file, its package, the package that it imports, the name), wherever the import stands."""
    for file, package, tree in modules():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
            elif not isinstance(node, ast.Import):
                continue
            for alias in node.names:
                parts = [*getattr(node, "module", "").split("."), *alias.name.split("."), ""]
                top, imported = parts[:2] if parts[0] else parts[1:3]
                if top == "bayesift":
                    assert imported in LINES, f"{file} imports {alias.name} from the top"
                    yield file, package, imported, alias.name


def test_the_page_places_every_package():
    assert {package for _, package, _ in modules()} == LINES.keys()


def test_imports_point_up_the_list():
    found = {(file, package, imported) for file, package, imported, _ in imports()}
    assert ("settings.py", "settings", "inputs") in found  # which stands inside a function
    assert not {
        (file, imported)
        for file, package, imported in found
        if imported != package and LINES[imported] >= LINES[package]
    }


@pytest.mark.parametrize("within", ["ledger", "live", "tokens"])
def test_no_imports_go_in_a_circle(within):
    """Those inside functions and those for types count too."""
    trees = {
        f"bayesift/{file}".removesuffix(".py").removesuffix("/__init__").replace("/", "."): tree
        for file, package, tree in modules()
        if package == within
    }
    graph = {
        name: {
            f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in trees else node.module
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for name, tree in trees.items()
    }
    assert set(TopologicalSorter(graph).static_order()) > trees.keys()  # it raises at a circle


def test_the_general_tools_stand_apart_from_the_filter():
    for file, package, imported, _ in imports():
        if package in APART:
            assert imported not in ("ledger", "settings"), file
        elif imported in APART:
            assert package == "frontends", file


def test_front_ends_take_from_beneath_the_filter_only_types_and_spellings():
    returned = {"Lesson", "Outcome", "Preparer", "Problem", "Progress", "Status"}
    spellings = {"default_address", "identify", "server_of", "without_suffix"}
    allowed = returned | spellings
    assert not {
        (file, name)
        for file, package, imported, name in imports()
        if package == "frontends" and imported in BENEATH_THE_FILTER and name not in allowed
    }


def test_only_the_filter_touches_its_live_model():
    assert {
        file
        for file, _, tree in modules()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr == "_live"
        and getattr(node.value, "id", "") != "self"
    } == set()
