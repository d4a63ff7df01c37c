"""After Effects' clipboard text. Position is in pixels from the top left corner, and rotation is clockwise."""

from collections.abc import Callable, Sequence

from shakefx.exports.keyframes import Keyframe, TransformAnimation, format_number


def format_keyframe_data(animation: TransformAnimation) -> str:
    header_fields = {
        "Units Per Second": format_number(float(animation.fps), 3),
        "Source Width": animation.width,
        "Source Height": animation.height,
        "Source Pixel Aspect Ratio": 1,
        "Comp Pixel Aspect Ratio": 1,
    }

    def get_position(key: Keyframe) -> tuple[float, ...]:
        return animation.width / 2 + key.x_px, animation.height / 2 + key.y_px, 0

    def get_scale(key: Keyframe) -> tuple[float, ...]:
        return 100 * key.zoom, 100 * key.zoom, 100

    def get_rotation(key: Keyframe) -> tuple[float, ...]:
        return (key.roll_degrees,)

    lines = [
        "Adobe After Effects 8.0 Keyframe Data",
        "",
        *(f"\t{name}\t{value}" for name, value in header_fields.items()),
        "",
        *_format_property("Position", "X pixels\tY pixels\tZ pixels", animation.keyframes, get_position),
        *_format_property("Scale", "X percent\tY percent\tZ percent", animation.keyframes, get_scale),
        *_format_property("Rotation", "degrees", animation.keyframes, get_rotation),
        "",
        "End of Keyframe Data",
        "",
    ]
    return "\r\n".join(lines)


def _format_property(
    name: str, column_headers: str, keys: Sequence[Keyframe], get_values: Callable[[Keyframe], tuple[float, ...]]
) -> list[str]:
    rows = ["\t".join(["", str(key.frame_index), *map(format_number, get_values(key)), ""]) for key in keys]
    return [f"Transform\t{name}", f"\tFrame\t{column_headers}\t", *rows, ""]
