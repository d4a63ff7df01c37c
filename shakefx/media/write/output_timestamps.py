"""Adapt the source's timestamps to what the output container can store."""

from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer

from shakefx.media.containers import ContainerFormat
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.timestamps import FrameTimestamps, to_fraction

_MILLISECOND = Fraction(1, 1000)
_AVI_MAX_TICK_RATE = Fraction(1000)  # FFmpeg's muxer rejects a finer time base


def get_output_timestamps(source: SourceMedia, container_format: ContainerFormat | None) -> FrameTimestamps:
    """Return the source's timestamps, without a coarse time base's rounding if the container changes."""
    if container_format and source.demuxer == container_format.demuxer:
        return source.timestamps
    return source.timestamps.snap_to_grid(source.video_info.fps)


def fit_timestamps(
    timestamps: FrameTimestamps, container_format: ContainerFormat | None, fps: Fraction
) -> FrameTimestamps:
    """Return `timestamps` in a time base that `container_format` accepts.

    AVI stores one chunk for each tick, and an empty chunk where no frame starts. So its time base is the coarsest one
    that can represent every frame's time.
    """
    if container_format is None:
        return timestamps
    min_interval_ticks = int(np.diff(timestamps.pts, append=timestamps.end_pts).min())
    if container_format.demuxer in ("matroska", "flv") and min_interval_ticks * timestamps.time_base < _MILLISECOND:
        return timestamps.rescale(_MILLISECOND)  # their time base, in which two frames would otherwise share a PTS
    if container_format.muxer != "avi" or (min_interval_ticks == 1 and timestamps.time_base > _MILLISECOND):
        return timestamps
    for multiple in range(1, int(_AVI_MAX_TICK_RATE / fps) + 1):
        tick_rate = fps * multiple
        if timestamps.is_on_grid(tick_rate):
            return timestamps.rescale(1 / tick_rate)
    return timestamps.rescale(1 / _AVI_MAX_TICK_RATE)


def get_start_offset(source: SourceMedia, container_format: ContainerFormat) -> Fraction:
    """Return the seconds to subtract from every timestamp of a whole video.

    A transport stream's clock starts at an arbitrary value, which another container would play as a delay.
    """
    if container_format.muxer == "avi":  # whose first frame is always at zero
        return source.timestamps.get_seconds(0)
    if source.demuxer == container_format.demuxer:
        return Fraction(0)
    audio_lead_seconds = max(Fraction(source.video_info.audio_lead_seconds), Fraction(0))
    return source.timestamps.get_seconds(0) - audio_lead_seconds


class PacketMuxer:
    """Muxes packets `start_offset` seconds earlier, with timestamps that the container accepts."""

    def __init__(self, output: OutputContainer, start_offset: Fraction) -> None:
        self._output = output
        self._start_offset = start_offset
        self._last_dts: dict[int, int] = {}
        output.start_encoding()  # fixes each stream's time base

    def mux_packet(self, packet: Packet) -> None:
        """Mux `packet`, which has the source's timestamps and a stream of the output."""
        if self._start_offset:
            offset_ticks = round(self._start_offset / to_fraction(packet.time_base))
            packet.pts = None if packet.pts is None else packet.pts - offset_ticks
            packet.dts = None if packet.dts is None else packet.dts - offset_ticks
        if isinstance(packet.stream, av.AudioStream):
            # AVI has no negative timestamps, and would delay the first frame by the audio's priming samples.
            if self._output.format.name == "avi" and get_packet_seconds(packet) < 0:
                return
            self._make_dts_monotonic(packet, packet.stream)
        self._output.mux_one(packet)

    def _make_dts_monotonic(self, packet: Packet, stream: av.AudioStream) -> None:
        """Keep the DTS from decreasing. Matroska lets two packets share a DTS, and MP4 does not."""
        last_dts = self._last_dts.get(stream.index)
        if stream.time_base:
            packet.rescale_ts(stream.time_base)
        if packet.dts is None:
            return
        allows_equal_dts = self._output.format.name in ("matroska", "webm", "flv")
        if last_dts is not None and packet.dts <= last_dts:
            packet.dts = last_dts if allows_equal_dts else last_dts + 1
            packet.pts = packet.dts
        self._last_dts[stream.index] = packet.dts


def get_packet_seconds(packet: Packet) -> float:
    """Return the packet's DTS in seconds, or its PTS if it has no DTS."""
    ticks = (packet.pts or 0) if packet.dts is None else packet.dts
    return ticks * float(packet.time_base)
