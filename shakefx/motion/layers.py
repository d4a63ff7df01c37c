"""Group events into layers. Each layer has its own trauma and noise, and their motion adds up."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from shakefx.model import LAYER_FIELDS, Event
from shakefx.settings.frequency import to_hertz
from shakefx.settings.sections import SettingsTimeline
from shakefx.settings.shake_settings import Settings

BASE_LAYER_NAME = "base"
_get_layer_fields = attrgetter(*LAYER_FIELDS)


class LayerParameters(NamedTuple):
    """Events share a layer if all of these are equal. Amplitudes are pixels or radians at trauma 1."""

    frequency: float
    decay: float
    max_offset: tuple[float, float]
    max_roll: float
    max_yaw: float
    max_pitch: float
    power: float
    seed: int

    @property
    def amplitudes(self) -> tuple[float, ...]:
        """One for each channel of a CameraOffset."""
        return *self.max_offset, self.max_roll, self.max_yaw, self.max_pitch


@dataclass(frozen=True)
class Layer:
    """The events with trauma or a rate that have the same `parameters`.

    Attributes:
        name: "base", or its section and what its events set, such as "section 2, 4Hz, decay 1.2".
        salt: Makes its noise independent of other layers'. It is 0 unless its events set a parameter.
    """

    name: str
    parameters: LayerParameters
    salt: int
    events: list[Event] = field(default_factory=list)

    def find_latest_end_time(self, event: Event) -> float:
        """Return a time by which `event` has certainly stopped adding to the layer's trauma."""
        if event.release is not None:
            return event.time + event.duration + event.release
        decay = self.parameters.decay
        return event.time + event.duration + (max(event.trauma, 1) / decay if decay else math.inf)


class LayerGrouper:
    """Gives each event its parameters: those that it sets, and otherwise those of the section in which it starts."""

    def __init__(self, timeline: SettingsTimeline, fps: float, reference_length_px: float) -> None:
        self._timeline = timeline
        self._defaults_by_section = [
            _get_default_parameters(settings, fps, reference_length_px) for settings in timeline.settings_by_section
        ]

    def group_events(self, events: Sequence[Event]) -> list[Layer]:
        """Return the layers of the sorted `events`, in the order in which they start."""
        layers: dict[LayerParameters, Layer] = {}
        shaking_events = (event for event in events if event.trauma or event.rate)
        for (section_number, _), run in groupby(shaking_events, self._get_run_key):
            run_events = list(run)
            parameters = self.get_parameters(run_events[0])
            if parameters not in layers:
                layers[parameters] = self._create_layer(parameters, section_number)
            layers[parameters].events.extend(run_events)
        return list(layers.values())

    def get_parameters(self, event: Event) -> LayerParameters:
        defaults = self._defaults_by_section[self._timeline.find_section_number(event.time)]
        overrides = event.get_layer_overrides()
        return defaults._replace(**overrides) if overrides else defaults

    def _get_run_key(self, event: Event) -> tuple[int, object]:
        """Return what decides the parameters of `event`. It is several times faster to get than they are."""
        return self._timeline.find_section_number(event.time), _get_layer_fields(event)

    def _create_layer(self, parameters: LayerParameters, section_number: int) -> Layer:
        is_default = parameters in self._defaults_by_section
        defaults = parameters if is_default else self._defaults_by_section[section_number]
        name_parts = _describe_differences(parameters, defaults)
        if section_number := self._defaults_by_section.index(defaults):
            name_parts.insert(0, f"section {self._timeline.get_section_name(section_number)}")
        salt = 0 if is_default else zlib.crc32(repr(tuple(parameters)).encode())
        return Layer(", ".join(name_parts) or BASE_LAYER_NAME, parameters, salt)


def _get_default_parameters(settings: Settings, fps: float, reference_length_px: float) -> LayerParameters:
    return LayerParameters(
        frequency=settings.get_frequency(fps),
        decay=settings.decay,
        max_offset=settings.max_offset.to_pixels(reference_length_px),
        max_roll=settings.max_roll,
        max_yaw=settings.max_yaw,
        max_pitch=settings.max_pitch,
        power=settings.power,
        seed=settings.seed,
    )


def _describe_differences(parameters: LayerParameters, defaults: LayerParameters) -> list[str]:
    max_x_px, max_y_px = parameters.max_offset
    descriptions = {
        "frequency": f"{to_hertz(parameters.frequency):.3g}Hz",
        "decay": f"decay {parameters.decay:g}",
        "max_offset": f"max-offset {max_x_px:.3g}x{max_y_px:.3g}",
        "max_roll": f"max-roll {parameters.max_roll:.3g}",
        "max_yaw": f"max-yaw {parameters.max_yaw:.3g}",
        "max_pitch": f"max-pitch {parameters.max_pitch:.3g}",
    }
    return [text for name, text in descriptions.items() if getattr(parameters, name) != getattr(defaults, name)]
