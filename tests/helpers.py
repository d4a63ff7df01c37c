"""Create small videos, and read them back as a player would."""

import csv
import functools
import io
import os
import subprocess
import sys
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from shakefx import load_settings
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.composition.composition import load_composition
from shakefx.media import nal
from shakefx.media.read.packet_table import create_packet
from shakefx.media.smartrender.h264.nal_units import parse_extradata
from shakefx.model import VideoInfo
from shakefx.project.project import open_project
from shakefx.render.frame_renderer import RenderContext, render_frames

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "samples" / "clip.mp4"
SAMPLE_HITS = ROOT / "samples" / "hits.csv"
# Third-party footage is too large to keep here. Without it, its tests are skipped, and pytest lists them.
MEDIA = Path(os.environ.get("SHAKEFX_TEST_MEDIA", ROOT.parent / "shared"))
needs_media = pytest.mark.skipif(not MEDIA.is_dir(), reason="set SHAKEFX_TEST_MEDIA to the real test footage")


def make_video_info(fps=60, seconds=10, size=(1920, 1080), **fields):
    fps = Fraction(fps)
    frame_count = round(seconds * fps)
    return VideoInfo(
        [index * fps.denominator / fps.numerator for index in range(frame_count)],
        float(frame_count / fps),
        fps,
        size,
        **fields,
    )


@functools.cache
def make_texture(width=320, height=180):
    """Return smooth color noise, in which any motion can be measured."""
    noise = cv2.GaussianBlur(np.random.default_rng(7).normal(0, 1, (height, width, 3)), (0, 0), 2.5)
    return np.clip(135 + 30 * noise / noise.std(), 40, 230).astype(np.uint8)


def make_scrolling_frame(index, width=320, height=180):
    """Return a different image for each frame index."""
    return np.roll(make_texture(width, height), 2 * index, axis=1)


def make_barcode_frame(index):
    """Return eight stripes that encode the frame index in binary."""
    return make_texture() // 4 + (180 * (index >> np.arange(320) // 40 & 1)).astype(np.uint8)[None, :, None]


def make_clip(
    path, picture=None, frames=30, fps=30, codec="libx264", form="yuv420p", options=None, stamps=None, **extras
):
    """Encode a clip whose images `picture(index)` returns. `stamps` are its PTS in milliseconds.

    `extras` may be sound, sound_start, sound_codec, rate, sar, colour, display, tags, chapters and muxer.
    """
    picture = picture or (lambda _: make_texture())
    with av.open(f"file:{path}", "w", container_options=extras.get("muxer")) as output:
        defaults = {"crf": "12", "preset": "veryfast"} if codec == "libx264" and "qp" not in (options or {}) else {}
        video = output.add_stream(codec, Fraction(fps), defaults | (options or {}))
        context = video.codec_context
        context.height, context.width = picture(0).shape[:2]
        context.pix_fmt = form
        context.thread_count = 1
        context.time_base = Fraction(1, 1000) if stamps else 1 / Fraction(fps)
        context.sample_aspect_ratio = Fraction(extras.get("sar", 1))
        for name, value in extras.get("colour", {}).items():
            setattr(context, name, value)
        if "display" in extras:
            a, b, c, d = (value << 16 for value in extras["display"])
            video.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        video.metadata.update(extras.get("tags", {}))
        output.set_chapters(extras.get("chapters", []))
        packets = _encode_audio(output, **extras) if "sound" in extras else []
        stamps = stamps or range(frames)
        for index, pts in enumerate(stamps):
            image = np.ascontiguousarray(picture(index))
            frame = av.VideoFrame.from_ndarray(image, {(): "gray16le", (3,): "rgb24", (4,): "rgba"}[image.shape[2:]])
            frame.pts = pts
            frame.time_base = context.time_base
            packets += video.encode(frame)
        for packet in packets + video.encode(None):
            if packet.stream is video:
                packet.duration = round(1 / Fraction(fps) / Fraction(packet.time_base))
            output.mux(packet)
    return path


def _encode_audio(output, sound, sound_start=0, rate=48000, sound_codec="aac", **_):
    sound = np.atleast_2d(sound).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(sound)]
    audio = output.add_stream(sound_codec, rate, layout=layout)
    packets = []
    for start in range(0, sound.shape[1], 4800):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[:, start : start + 4800]), "fltp", layout)
        frame.sample_rate = rate
        frame.pts = round(sound_start * rate) + start
        frame.time_base = Fraction(1, rate)
        packets += audio.encode(frame)
    return packets + audio.encode(None)


def join_clips(path, parts):
    """Concatenate one-second H.264 clips by stream copy, each with its parameter sets in its first packet."""
    with av.open(path, "w") as output:
        stream = None
        for second, part in enumerate(parts):
            with av.open(part) as source:
                video = source.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                sps, pps = parse_extradata(video.codec_context.extradata)
                shift = int(second / video.time_base)
                for number, packet in enumerate(packet for packet in source.demux(video) if packet.size):
                    parameter_sets = b"" if number else nal.join_length_prefixed([sps, *pps])
                    copy = create_packet(parameter_sets + bytes(packet), packet.is_keyframe)
                    copy.stream = stream
                    copy.time_base = packet.time_base
                    copy.duration = packet.duration
                    copy.pts = packet.pts + shift
                    copy.dts = packet.dts + shift
                    output.mux(copy)
    return path


def load_analyzed_composition(video, hits, frames=None, **options):
    return analyze_composition(load_composition(open_project(video, hits, load_settings(**options))), frames)


def render_composition(composition, output_indices, **context_fields):
    return render_frames(
        RenderContext(composition, DetectorResults(composition.source), **context_fields), output_indices
    )


def decode_frames(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def decode_arrays(path, form="rgb24"):
    return [frame.to_ndarray(format=form) for frame in decode_frames(path)]


def compute_checksum(frame):
    width = 2 if frame.format.components[0].bits > 8 else 1
    rows = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width * width] for plane in frame.planes
    )
    return tuple(zlib.crc32(row.copy()) for row in rows)


def compute_checksums(path):
    return [compute_checksum(frame) for frame in decode_frames(path)]


def read_packets(path, kind="audio", number=0):
    """Return each packet's time in seconds from the first frame, and its data."""
    start = get_first_frame_time(path)
    with av.open(f"file:{path}") as container:
        stream = getattr(container.streams, kind)[number]
        time_base = float(stream.time_base)
        return [
            ((packet.pts or 0) * time_base - start, bytes(packet)) for packet in container.demux(stream) if packet.size
        ]


def get_first_frame_time(path):
    with av.open(f"file:{path}") as container:
        return next(container.decode(video=0)).time


def estimate_motion(before, after, guess):
    """Return x, y and the roll in degrees about the center, measured between two gray images."""
    height, width = before.shape
    center = np.array([width - 1, height - 1]) / 2
    mask = np.zeros((height, width), np.uint8)
    mask[height // 6 : -height // 6, width // 6 : -width // 6] = 1
    start = np.float32([[1, 0, round(guess[0])], [0, 1, round(guess[1])]])
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-7)
    _, transform = cv2.findTransformECC(
        np.float32(before), np.float32(after), start, cv2.MOTION_EUCLIDEAN, stop, mask, 3
    )
    return *(transform @ [*center, 1] - center), np.degrees(np.arctan2(transform[1, 0], transform[0, 0]))


def read_csv(text):
    return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(io.StringIO(text))]


def spawn_cli(*arguments, **keywords):
    """Start the command line in a subprocess."""
    command = [sys.executable, "-m", "shakefx", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keywords)


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
