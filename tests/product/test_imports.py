"""Imports point one way, in the order that docs/architecture.md gives."""

import ast
import re

from support import ROOT

SOURCE = ROOT / "src/bayesift"
ORDER = re.search(r"(?s)```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"))[1]
# Each package's line, and its group within the line.
PLACES = {
    name: (number, group)
    for number, line in enumerate(ORDER.splitlines())
    for group in line.split(", ")
    for name in group.split("+")
}
APART = {"probability", "naive_bayes", "table"}


def imports():
    """(file, its package, the package that it imports), wherever in the file the import stands."""
    for path in SOURCE.rglob("*.py"):
        file = path.relative_to(SOURCE)
        package = file.with_suffix("").parts[0]
        if package.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
            elif not isinstance(node, ast.Import):
                continue
            for alias in node.names:
                parts = [*getattr(node, "module", "").split("."), *alias.name.split("."), ""]
                top, imported = parts[:2] if parts[0] else parts[1:3]
                if top == "bayesift":
                    assert imported in PLACES, f"{file} imports {alias.name} from the top"
                    yield str(file), package, imported


def test_the_page_places_every_package():
    packages = {path.relative_to(SOURCE).with_suffix("").parts[0] for path in SOURCE.rglob("*.py")}
    assert packages - {"__init__", "__main__"} == PLACES.keys()


def test_imports_point_up_the_list():
    found = set(imports())
    assert ("filter.py", "filter", "ledger") in found  # which stands inside a function
    assert not {
        (file, imported)
        for file, package, imported in found
        if PLACES[imported] != PLACES[package] and PLACES[imported][0] >= PLACES[package][0]
    }


def test_the_general_tools_stand_apart_from_the_filter():
    shared = {"errors", "system", "inputs", "mail", "tokens", "model"}
    for file, package, imported in imports():
        if package in APART:
            assert imported in APART | shared, file
        elif imported in APART:
            assert package == "frontends", file
