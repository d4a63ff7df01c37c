"""A Fusion Transform, as a Lua table. Center is in fractions of the frame, with y up. Angle is counterclockwise.

A Fusion composition's frame 0 is the clip's first frame in the edit, and `comp.GlobalStart` is minus the trim. So the
splines are keyed by source frame on hidden inputs, and expressions evaluate them at `time - comp.GlobalStart`.
"""

from collections.abc import Callable, Sequence

from shakefx.exports.keyframes import Keyframe, TransformAnimation, format_number

_EDGES_INPUT_BY_MODE = {"black": 0, "stretch": 2}  # Canvas and Duplicate
_EDGES_INPUT_MIRROR = 3

_SETTING_TEMPLATE = """{{
  Tools = ordered() {{
    Shake = Transform {{
      Inputs = {{
        Center = Input {{ Value = {{ 0.5, 0.5 }}, Expression = "Point({X}, {Y})" }},
        Size = Input {{ Value = 1, Expression = "{Size}" }},
        Angle = Input {{ Value = 0, Expression = "{Angle}" }},
        Edges = Input {{ Value = {edges} }},
{inputs}      }},
      ViewInfo = OperatorInfo {{ Pos = {{ 0, 0 }} }},
      UserControls = ordered() {{
{controls}      }},
    }},
{splines}  }},
  ActiveTool = "Shake",
}}
"""
_EXPRESSION_TEMPLATE = r"self:GetValue(\"Keyed{name}\", time - comp.GlobalStart)"
_INPUT_TEMPLATE = '        Keyed{name} = Input {{ SourceOp = "Shake{name}", Source = "Value" }},\n'
_CONTROL_TEMPLATE = """        Keyed{name} = {{
          LINKS_Name = "Keyed {name}",
          LINKID_DataType = "Number",
          INPID_InputControl = "ScrewControl",
          INP_Default = 0,
          ICS_ControlPage = "Controls",
          IC_Visible = false,
        }},
"""


def format_setting(animation: TransformAnimation) -> str:
    getter_by_channel: dict[str, Callable[[Keyframe], float]] = {
        "X": lambda key: 0.5 + key.x_px / animation.width,
        "Y": lambda key: 0.5 - key.y_px / animation.height,
        "Size": lambda key: key.zoom,
        "Angle": lambda key: -key.roll_degrees,
    }
    return _SETTING_TEMPLATE.format(
        **{name: _EXPRESSION_TEMPLATE.format(name=name) for name in getter_by_channel},
        edges=_EDGES_INPUT_BY_MODE.get(animation.edge_mode, _EDGES_INPUT_MIRROR),
        inputs="".join(_INPUT_TEMPLATE.format(name=name) for name in getter_by_channel),
        controls="".join(_CONTROL_TEMPLATE.format(name=name) for name in getter_by_channel),
        splines="".join(
            _format_spline(name, animation.keyframes, get_value) for name, get_value in getter_by_channel.items()
        ),
    )


def _format_spline(name: str, keys: Sequence[Keyframe], get_value: Callable[[Keyframe], float]) -> str:
    rows = "".join(
        f"        [{key.frame_index}] = {{ {format_number(get_value(key), 7)}, Flags = {{ Linear = true }} }},\n"
        for key in keys
    )
    return f"    Shake{name} = BezierSpline {{\n      KeyFrames = {{\n{rows}      }},\n    }},\n"
