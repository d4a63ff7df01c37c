"""Imports run in the directions that docs/architecture.md gives."""

import ast
import subprocess
import sys

import pytest
from helpers import ROOT

PACKAGE_DIRECTORY = ROOT / "shakefx"
SPLICE_DIRECTORY = PACKAGE_DIRECTORY / "media" / "smartrender"
CODEC_MODULES = {"h264", "hevc", "vp9", "intra_only"}

BASE = {"errors", "diagnostics", "formatting", "model", "concurrency", "ranges", "fileio"}
SHARED = BASE | {"settings"}
ENGINE = {
    "project",
    "events",
    "motion",
    "imaging",
    "detectors",
    "media",
    "composition",
    "analysis",
    "render",
    "exports",
}
# A dotted name allows only that subpackage or module.
ALLOWED_IMPORTS = {
    "__init__": {"lazy_loader"},
    "__main__": {"cli"},
    "diagnostics": set(),
    "formatting": set(),
    "model": set(),
    "ranges": {"numpy"},
    "native_libraries": {"av", "cv2"},
    "errors": {"diagnostics", "formatting"},
    "concurrency": {"errors", "psutil"},
    "fileio": BASE | {"charset_normalizer", "filelock"},
    "settings": BASE | {"tomlkit"},
    "project": SHARED | {"filelock"},
    "events": SHARED | {"defusedxml", "json5", "opentimelineio"},
    "motion": SHARED | {"numpy", "opensimplex"},
    "imaging": SHARED | {"numpy", "cv2"},
    "detectors": SHARED | {"numpy", "cv2"},
    "media": SHARED | {"numpy", "av"},
    "composition": SHARED | {"project", "events", "motion", "media.read", "numpy", "cv2"},
    "analysis": SHARED
    | {"composition", "detectors", "motion", "media.read", "media.pixel_formats", "imaging.geometry"}
    | {"shakefx", "numpy", "av", "platformdirs"},
    "render": SHARED
    | {"analysis", "composition", "motion", "imaging", "media", "native_libraries", "numpy", "cv2", "av"},
    "exports": SHARED | {"composition", "motion", "numpy", "matplotlib"},
    "api": SHARED | ENGINE | {"native_libraries"},
    "editor": SHARED
    | ENGINE
    | {"api", "native_libraries", "numpy", "cv2", "flask", "werkzeug", "platformdirs", "tomlkit"},
    "cli": SHARED | {"shakefx", "api", "editor", "project", "native_libraries", "click", "cloup", "rich"},
}


def list_imported_names(path):
    """Return the dotted name of everything that the module at `path` imports, relative to our package."""
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name.removeprefix("shakefx.") for name in names]


def get_top_module(path, directory):
    return path.relative_to(directory).parts[0].removesuffix(".py")


@pytest.mark.parametrize("package", ALLOWED_IMPORTS)
def test_package_imports_only_what_it_may(package):
    prefixes = tuple(f"{name}." for name in {package, *ALLOWED_IMPORTS[package], *sys.stdlib_module_names})
    paths = [path for path in PACKAGE_DIRECTORY.rglob("*.py") if get_top_module(path, PACKAGE_DIRECTORY) == package]
    imports = [(path.name, name) for path in paths for name in list_imported_names(path)]
    assert paths
    assert [(file_name, name) for file_name, name in imports if not f"{name}.".startswith(prefixes)] == []


def test_every_package_has_an_import_rule():
    packages = {get_top_module(path, PACKAGE_DIRECTORY) for path in PACKAGE_DIRECTORY.rglob("*.py")}
    assert packages == ALLOWED_IMPORTS.keys()


def test_only_the_splicer_registry_imports_a_codec_from_outside_its_module():
    importers = {codec: set() for codec in CODEC_MODULES}
    for path in SPLICE_DIRECTORY.rglob("*.py"):
        importer = get_top_module(path, SPLICE_DIRECTORY)
        for name in list_imported_names(path):
            imported = name.removeprefix("media.smartrender.").partition(".")[0]
            if imported in CODEC_MODULES - {importer}:
                importers[imported].add(importer)
    assert importers == {codec: {"registry"} for codec in CODEC_MODULES}


def test_help_imports_no_heavy_library():
    code = "import sys; from shakefx.cli.main import run_cli; run_cli(['apply', '--help']); print(*sys.modules)"
    module_names = set(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split())
    assert module_names & {"click", "av", "cv2", "numpy", "rich", "flask", "matplotlib", "psutil"} == {"click"}
