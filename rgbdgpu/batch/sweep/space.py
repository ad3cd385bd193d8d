"""What a sweep spans, checked before any work."""

from collections.abc import Sequence

from hydra.core.override_parser.types import IntervalSweep, Override
from hydra.types import RunMode

from rgbdgpu.config import Composer, Settings, validated
from rgbdgpu.core.errors import UserError

NOT_SWEPT = ("hydra", "batch", "sweep")
"""These tell how the sweep runs, not how a job tracks."""


class Space:
    """Of the overrides, and of an experiment's `hydra.sweeper.params`, which they go before."""

    def __init__(self, overrides: Sequence[str]) -> None:
        self.composer = Composer.of(overrides)
        self.hydra = self.composer.load_configuration("config", list(overrides), RunMode.MULTIRUN).hydra
        self.launcher, self.sweeper = (self.hydra.runtime.choices[f"hydra/{part}"] for part in ("launcher", "sweeper"))
        params = [f"{key}={value}" for key, value in (self.hydra.sweeper.get("params") or {}).items()]
        parsed = {one.get_key_element(): one for one in self.composer.parse([*params, *overrides])}.values()
        self.swept = [override.key_or_group for override in parsed if override.is_sweep_override()]
        if wrong := [key for key in self.swept if key.startswith(NOT_SWEPT)]:
            raise UserError(f"{wrong[0]} holds for the whole sweep; give it one value")
        if self.sweeper == "basic" and (wrong := [str(one.input_line) for one in parsed if one.is_interval_sweep()]):
            raise UserError(f"{wrong[0]} is no grid; list the values, or add hydra/sweeper=optuna")
        self._corners = [_corners(override) for override in parsed]
        self.first = [corners[0] for corners in self._corners]

    def check(self) -> Settings:
        """Tries each setting's extremes, beside the first value of the others. Gives the first of these settings."""
        settings = validated(self.composer.compose(self.first))
        for place, corners in enumerate(self._corners):
            for corner in corners[1:]:
                validated(self.composer.compose([*self.first[:place], corner, *self.first[place + 1 :]]))
        return settings


def _corners(override: Override) -> list[str]:
    """The first, the smallest and the largest number, or all the values if they are no numbers."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if isinstance(interval := override.value(), IntervalSweep):
        values = [str(interval.start), str(interval.end)]
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise UserError(f"{override.input_line} holds no value; a range is written range(START,STOP,STEP)")
    if all(map(is_number, values)):
        values = [values[0], min(values, key=float), max(values, key=float)]
    return [f"{override.get_key_element()}={value}" for value in dict.fromkeys(values)]


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
