"""What import-linter cannot check: no cycle between modules, and no way round the layers."""

import ast
from pathlib import Path

import grimp
import networkx as nx

import graphsparse

PACKAGE = Path(graphsparse.__file__).parent


def nodes_of(folder):
    for path in folder.rglob("*.py"):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def test_no_modules_import_each_other_in_a_circle():
    found = grimp.build_graph("graphsparse", cache_dir=None)
    imports = {module: found.find_modules_directly_imported_by(module) for module in found.modules}
    assert len(imports) > 100
    circles = nx.strongly_connected_components(nx.DiGraph(imports))
    assert [circle for circle in circles if len(circle) > 1] == []


def test_no_module_reaches_others_through_the_package_itself():
    absolute = [
        path.name
        for path, node in nodes_of(PACKAGE)
        if (isinstance(node, ast.Import) and "graphsparse" in [x.name for x in node.names])
        or (isinstance(node, ast.ImportFrom) and node.module == "graphsparse")
    ]
    assert absolute == []


def test_the_command_line_uses_public_names_only():
    used = []
    for _, node in nodes_of(PACKAGE / "cli"):
        if isinstance(node, ast.ImportFrom) and node.level != 1:
            used += [*(node.module or "").split("."), *(x.name for x in node.names)]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "self":
            used.append(node.attr)
    assert "LinkPredictor" in used
    assert [name for name in used if name[:1] == "_" and name[:2] != "__"] == []
