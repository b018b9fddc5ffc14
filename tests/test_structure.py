"""The source keeps the shape that docs/architecture.md describes. import-linter holds the order of the layers."""

import ast
from collections import Counter
from pathlib import Path

import networkx
import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trees():
    """Each module's syntax tree. As a global, they would slow every later test's garbage collection."""
    files = [path for path in sorted((ROOT / "bdi").rglob("*.py")) if "starter" not in path.parts]
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
        for path in files
    }


@pytest.fixture(scope="module")
def classes(trees):
    return [node for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]


def bases(node, classes):
    names = {ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in node.bases} - {node.name}
    return [each for each in classes if each.name in names]


def depth(node, classes):
    return 1 + max((depth(base, classes) for base in bases(node, classes)), default=0)


def inherits(node, method, classes):
    return any(
        method in [getattr(each, "name", "") for each in base.body] or inherits(base, method, classes)
        for base in bases(node, classes)
    )


def needs_docstring(node, owner, classes):
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return isinstance(node, ast.ClassDef)
    is_repeated = any(ast.unparse(each).endswith(("overload", ".setter")) for each in node.decorator_list)
    is_override = isinstance(owner, ast.ClassDef) and inherits(owner, node.name, classes)
    return not (node.name.startswith("_") or is_repeated or is_override)


def test_no_import_cycle_has_more_than_five_files(trees):
    graph = networkx.DiGraph()
    for module, tree in trees.items():
        for node in ast.walk(tree):  # imports for types, and late ones, count too
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                submodule = f"{node.module}.{alias.name}"
                graph.add_edge(module, submodule if submodule in trees else node.module)
    assert [sorted(each) for each in networkx.strongly_connected_components(graph) if len(each) > 5] == []


def test_no_chain_of_classes_is_deeper_than_three(classes):
    assert [node.name for node in classes if depth(node, classes) > 3] == []


def test_no_class_name_is_defined_twice(classes):
    twice = {name for name, count in Counter(node.name for node in classes).items() if count > 1}
    assert twice <= {"Finding"}  # the user docs show both bdi.Finding and the experiments' own


def test_every_module_class_and_public_function_has_a_docstring(trees, classes):
    missing = [module for module, tree in trees.items() if not ast.get_docstring(tree)]
    for module, tree in trees.items():
        for owner in [tree, *[node for node in tree.body if isinstance(node, ast.ClassDef)]]:
            undocumented = [
                node for node in owner.body if needs_docstring(node, owner, classes) and not ast.get_docstring(node)
            ]
            missing += [f"{module}.{node.name}" for node in undocumented]
    assert missing == []
