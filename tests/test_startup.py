"""What the process does while it imports its modules."""

import json
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT

CONSOLE_SCRIPT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["scripts"]["shakefx"]
LAUNCHERS = {
    "module": "import runpy; runpy.run_module('shakefx', run_name='__main__')",
    "console script": "from {} import {} as main; main()".format(*CONSOLE_SCRIPT.split(":")),
}
IMPORT_HOOK = """
import os, signal, sys

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            on_import()

sys.meta_path.insert(0, Finder())
"""
INTERRUPT = "def on_import(): signal.raise_signal(signal.SIGINT)"
INTERRUPT_IN_EXTENSION = """
def on_import():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        raise ImportError("initialization failed") from None
"""
DUPLICATE_CLASS_WARNINGS = """
def on_import():
    for name in (b"AVFFrameReceiver", b"AVFAudioReceiver"):
        os.write(2, b"objc[7]: Class %s is implemented in both a and b. This may cause mysterious crashes.\\n" % name)
    os.write(2, b"another warning\\n")

from shakefx import native_libraries
native_libraries.HAS_OBJC_RUNTIME = True
"""


def run_with_import_hook(module, hook, launcher, *arguments):
    code = "\n".join([IMPORT_HOOK.format(module=module), hook, launcher])
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize("module", ["shakefx.cli", "shakefx.errors", "click"])
def test_interrupt_during_an_import_exits_with_130(launcher, module):
    result = run_with_import_hook(module, INTERRUPT, LAUNCHERS[launcher], "presets", "--json")
    assert result.stderr.strip() == "Interrupted. No unfinished file was left."
    assert result.returncode == 130
    assert "Interrupted" in json.loads(result.stdout)["error"]


def test_extension_module_cannot_convert_an_interrupt_to_import_error(clip):
    result = run_with_import_hook("av", INTERRUPT_IN_EXTENSION, LAUNCHERS["module"], "apply", clip, "--hit", 1)
    assert result.stderr.strip() == "Interrupted. No unfinished file was left."
    assert result.returncode == 130


@pytest.mark.parametrize("launcher", [LAUNCHERS["module"], "from shakefx import apply"], ids=["command", "library"])
def test_only_the_duplicate_class_warnings_are_filtered(clip, launcher):
    result = run_with_import_hook("cv2", DUPLICATE_CLASS_WARNINGS, launcher, "track", clip, "--hit", "1=1")
    assert result.stderr == "another warning\n"
    assert result.returncode == 0
