"""What the searches for a GIF and for a video under a size limit share. Both write, measure and try again."""

from collections.abc import Callable

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError
from shakefx.formatting import format_size
from shakefx.render.plan import RenderPlan
from shakefx.render.report import Report

TARGET_FILL_RATIO = 0.94  # Each attempt aims for this fraction of the limit.
MIN_FILL_RATIO = 0.8  # An attempt that fits and fills more than this fraction of the limit ends the search.
MAX_ATTEMPT_COUNT = 7

type PlanWriter = Callable[[RenderPlan], Report]  # writes every attempt to the same path


def make_size_limit_error(output_kind: str, limit_bytes: int) -> ShakefxError:
    return ShakefxError(
        t"The {output_kind} does not fit in {format_size(limit_bytes)}. "
        t"Shorten it, or give a lower {OptionName('height')} or {OptionName('fps')}.",
        field="max_size",
    )
