"""Imports run one way, and no folder grows into a heap."""

from pathlib import Path

import grimp

import graphst_jax

LAYERS = [
    "cli",
    "report",
    {"analysis", "evaluation"},
    "baselines",
    {"city", "recovery"},
    "runs",
    "training",
    {"graphs", "tables"},
    "settings",
    {"errors", "names"},
]


def test_imports_follow_the_layers():
    graph = grimp.build_graph("graphst_jax", cache_dir=None)
    # The exports are loaded on first use, and so is the page of a function that writes a folder.
    for imported in graph.find_modules_directly_imported_by("graphst_jax"):
        graph.remove_import(importer="graphst_jax", imported=imported)
    for page in graph.find_descendants("graphst_jax.report"):
        for importer in graph.find_modules_that_directly_import(page):
            details = graph.get_import_details(importer=importer, imported=page)
            if all(each["line_contents"].startswith("lazy ") for each in details):
                graph.remove_import(importer=importer, imported=page)
    found = graph.find_illegal_dependencies_for_layers(LAYERS, containers={"graphst_jax"})
    assert not [(each.importer, each.imported, each.routes) for each in found]


def test_no_folder_holds_more_than_fifteen_modules():
    for package in Path(graphst_jax.__file__).parent.rglob("__init__.py"):
        assert len(list(package.parent.glob("[!_]*.py"))) <= 15, package.parent
