"""Which way imports go, and what each process leaves unloaded."""

import ast
import subprocess
import sys

import pytest

from tests.server import ROOT

WEB_LIBRARIES = {"django", "rest_framework", "celery"}
HEAVY = {"torch", "monai", "pandas", "scipy", "matplotlib", "SimpleITK", "highdicom", "sklearn", "nilearn"}


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield path, node.module


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("inference", {"lit", "tracking", "tests", *WEB_LIBRARIES}),
        ("tracking/criteria", WEB_LIBRARIES),
        ("tracking", {"lit", "tests", "torch", "monai"}),
    ],
)
def test_imports_go_one_way(folder, forbidden):
    assert [(path, name) for path, name in imported_by(folder) if name.partition(".")[0] in forbidden] == []


def test_the_web_process_starts_without_heavy_libraries():
    start = "import lit.wsgi, lit.urls, tracking.jobs.queue; tracking.jobs.queue.load_tasks()"
    assert loaded_by(f"import os; os.environ['DJANGO_SETTINGS_MODULE'] = 'lit.settings'; {start}") & HEAVY == set()


def test_help_loads_no_library():
    assert loaded_by("import lit.cli; lit.cli.main()") & {"django", "numpy", *HEAVY} == set()
