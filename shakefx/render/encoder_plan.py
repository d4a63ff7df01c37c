"""Configure the video encoder of one output, and resolve `encoder = "auto"`."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from shakefx.errors import UsageError
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import ContainerFormat
from shakefx.media.read.source import SourceMedia
from shakefx.media.write import properties
from shakefx.media.write.encode import can_open_encoder
from shakefx.media.write.encoder_selection import EncoderConfig, choose_encoder, describe_encoder_losses
from shakefx.media.write.hardware_encoders import list_hardware_encoders
from shakefx.media.write.properties import Conversion
from shakefx.settings.encoding import Encoding


@dataclass(frozen=True)
class EncoderPlanner:
    """Holds what `choose_encoder` needs to know of one output."""

    source: SourceMedia
    parameters: CodecParameters
    container_format: ContainerFormat
    frame_count: int
    bit_rate: int | None

    def configure_encoder(self, encoding: Encoding, excluded_names: Collection[str] = ()) -> EncoderConfig:
        def choose(parameters: CodecParameters) -> EncoderConfig:
            return choose_encoder(
                parameters, self.container_format, encoding, self.frame_count, self.bit_rate, excluded_names
            )

        config = choose(self.parameters)
        if properties.must_crop_pixels(self._to_conversion(config)):
            return choose(self.parameters.remove_margins())
        return config

    def find_hardware_encoder(self, encoding: Encoding) -> str | None:
        """Return the first hardware encoder that opens, has the software encoder's codec, and loses no more than it."""
        software_config = self.configure_encoder(replace(encoding, encoder=None))
        for name in list_hardware_encoders(software_config.codec):
            try:
                config = self.configure_encoder(replace(encoding, encoder=name))
                if self._count_losses(config) <= self._count_losses(software_config) and can_open_encoder(config):
                    return name
            except UsageError:  # It lacks the quality, the pixel format or an option that was given.
                continue
        return None

    def _count_losses(self, config: EncoderConfig) -> int:
        lost_properties = properties.list_lost_properties(self._to_conversion(config))
        return len(lost_properties) + len(describe_encoder_losses(config, is_spliced=False))

    def _to_conversion(self, config: EncoderConfig) -> Conversion:
        return Conversion(self.source, self.container_format, config, copies_packets=False)
