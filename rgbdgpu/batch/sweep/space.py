"""What a sweep's overrides span, checked before any work."""

from collections.abc import Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override

from rgbdgpu.config import Settings, explained, load_settings
from rgbdgpu.errors import UserError

NOT_SWEPT = ("hydra", "batch", "sweep")
"""These tell how the sweep runs, not how a job tracks."""


class Space:
    def __init__(self, overrides: Sequence[str]) -> None:
        with explained(overrides):
            parsed = OverridesParser.create().parse_overrides(list(overrides))
        self.swept = [override.key_or_group for override in parsed if override.is_sweep_override()]
        self.continuous = [override.input_line for override in parsed if override.is_interval_sweep()]
        if wrong := [key for key in self.swept if key.startswith(NOT_SWEPT)]:
            raise UserError(f"{wrong[0]} holds for the whole sweep; give it one value")
        self.hydra = [str(override.input_line) for override in parsed if override.is_hydra_override()]
        self._corners = [_corners(override) for override in parsed if not override.is_hydra_override()]

    def check(self) -> Settings:
        """Tries each setting's extremes, beside the first value of the others. Gives the first of these settings."""
        first = [corners[0] for corners in self._corners]
        settings = load_settings(*first)
        for place, corners in enumerate(self._corners):
            for corner in corners[1:]:
                load_settings(*first[:place], corner, *first[place + 1 :])
        return settings


def _corners(override: Override) -> list[str]:
    """The smallest and the largest number, or all the values if they are no numbers."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if isinstance(interval := override.value(), IntervalSweep):
        values = [str(interval.start), str(interval.end)]
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise UserError(f"{override.input_line} holds no value; a range is written range(START,STOP,STEP)")
    if all(map(is_number, values)):
        values = [min(values, key=float), max(values, key=float)]
    return [f"{override.get_key_element()}={value}" for value in values]


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
