"""Diagnostics keep their option names, code and field through nesting, exceptions and copies."""

import copy
import json
import pickle

from shakefx import EventFileError, UsageError
from shakefx.diagnostics import Diagnostic, OptionName


def format_label(option):
    return option.key.capitalize()


def test_diagnostic_is_its_command_line_text():
    diagnostic = Diagnostic(t"{OptionName('fps')} {29.97002:.2f} is {'odd'!r}.", hint="Round it.")
    assert json.dumps(diagnostic) == "\"--fps 29.97 is 'odd'. Round it.\""


def test_render_rewords_options_and_leaves_user_text_alone():
    diagnostic = Diagnostic(t"{OptionName('crop')} of {'take--crop.mp4'} is empty.", hint=t"Omit {OptionName('crop')}.")
    assert diagnostic.render(format_label) == "Crop of take--crop.mp4 is empty. Omit Crop."
    assert diagnostic.render(format_label, hint="Drag it.") == "Crop of take--crop.mp4 is empty. Drag it."


def test_option_names_survive_nesting_in_exceptions():
    cause = ValueError(Diagnostic(t"add {OptionName('offset')}."))
    error = EventFileError("hits.csv", [Diagnostic(t"line 2: {cause}")])
    assert error.diagnostic.render(format_label) == "hits.csv has 1 problem:\n  line 2: add Offset."


def test_code_and_field_survive_copies():
    error = UsageError(t"{OptionName('keep')} is empty.", code="empty", field="keep")
    for diagnostic in (copy.deepcopy(error.diagnostic), pickle.loads(pickle.dumps(error)).diagnostic):
        assert (diagnostic.code, diagnostic.field) == ("empty", "keep")
        assert diagnostic.render(format_label) == "Keep is empty."
