"""A script for Blender, where y is up and angles are counterclockwise. It contains none of the user's text."""

from shakefx.exports.keyframes import TransformAnimation, format_number

_TEMPLATE = '''"""Keys a camera shake on the active strip or, with no strip, on the scene's camera. Run it once."""

import math

import bpy
from mathutils import Matrix

WIDTH, HEIGHT, FPS = {width}, {height}, {fps.numerator} / {fps.denominator}
# Frame, pixels right, pixels down, degrees clockwise, zoom, and the part of the zoom that hides a strip's edges.
KEYS = [
{keys}]


def put(owner, frame, **values):
    for name, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def convert_frame(frame, scene):
    return frame * (scene.render.fps / scene.render.fps_base / FPS)


def find_active_strip():
    """Blender 5's sequencer shows a scene of its own, which need not be the active scene."""
    for scene in (getattr(bpy.context, "sequencer_scene", None), bpy.context.scene):
        strip = scene and scene.sequence_editor and scene.sequence_editor.active_strip
        if hasattr(strip, "transform"):
            return strip
    return None


def key_strip(strip):
    start_frame = strip.content_start if hasattr(strip, "content_start") else strip.frame_start
    place = strip.transform
    left, bottom, angle, across, up = place.offset_x, place.offset_y, place.rotation, place.scale_x, place.scale_y
    for frame, x, y, roll, zoom, _ in KEYS:
        at = start_frame + convert_frame(frame, strip.id_data)
        put(place, at, offset_x=left + x * across, offset_y=bottom - y * up, rotation=angle - math.radians(roll))
        put(place, at, scale_x=across * zoom, scale_y=up * zoom)


def key_camera(scene):
    """The picture moves one way when the camera moves the other. The shake is added to its own animation."""
    camera, lens = scene.camera, scene.camera.data
    size = "ortho_scale" if lens.type == "ORTHO" else "lens"
    shift_x, shift_y, rest = lens.shift_x, lens.shift_y, getattr(lens, size)
    # Deltas turn about the world's axes, so the roll is keyed on a camera that this one carries.
    shaken = bpy.data.objects.new("Shake", lens)
    scene.collection.objects.link(shaken)
    shaken.parent, shaken.matrix_basis, scene.camera = camera, Matrix(), shaken
    for frame, x, y, roll, zoom, cover in KEYS:
        at = scene.frame_start + convert_frame(frame, scene)
        side, punch = max(WIDTH, HEIGHT) * cover, zoom / cover
        put(lens, at, shift_x=shift_x - x / side, shift_y=shift_y + y / side)
        put(lens, at, **{{size: rest / punch if size == "ortho_scale" else rest * punch}})
        put(shaken, at, rotation_euler=(0, 0, math.radians(roll)))


if strip := find_active_strip():
    key_strip(strip)
elif bpy.context.scene.camera:
    key_camera(bpy.context.scene)
else:
    raise RuntimeError("Select the clip's strip, or give the scene a camera.")
'''


def format_script(animation: TransformAnimation) -> str:
    rows = []
    for key in animation.keyframes:
        values = ", ".join(format_number(value, 6) for value in key)
        rows.append(f"    ({values}),\n")
    return _TEMPLATE.format(width=animation.width, height=animation.height, fps=animation.fps, keys="".join(rows))
