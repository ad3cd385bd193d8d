"""Settings: Hydra composes them from `conf/`, where every default stands, and they are validated here."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field

from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.batch.settings import BatchSettings, SweepSettings
from rgbdgpu.compute import BackendName
from rgbdgpu.detect import DetectorSettings
from rgbdgpu.detect.classifier import ClassifierName
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.floor import FloorSettings
from rgbdgpu.geometry.watch import WatchSettings
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.multiview.settings import MultiviewSettings
from rgbdgpu.page.settings import PageSettings
from rgbdgpu.resources import CONF_DIR
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.schema import Schema
from rgbdgpu.simulate import SimulateSettings
from rgbdgpu.sources import SourceSettings
from rgbdgpu.track import TrackerSettings
from rgbdgpu.train.settings import TrainSettings


class Settings(Schema):
    backend: BackendName
    classifier: ClassifierName
    threads: int | None = Field(ge=1, le=1024)
    checkpoint_s: float = Field(ge=0)
    source: SourceSettings
    calibrate: FloorSettings
    watch: WatchSettings
    detector: DetectorSettings
    tracker: TrackerSettings
    multiview: MultiviewSettings
    scene: SceneSettings
    live: LiveSettings
    page: PageSettings
    analytics: AnalyticsSettings
    batch: BatchSettings
    sweep: SweepSettings
    simulate: SimulateSettings
    train: TrainSettings
    render: RenderSettings


def load_settings(*overrides: str) -> Settings:
    """The defaults, changed by Hydra overrides such as "tracker=paper" or "tracker.max_gap_s=5"."""
    with explained(overrides):
        if sweeps := [o for o in OverridesParser.create().parse_overrides(list(overrides)) if o.is_sweep_override()]:
            raise UserError(f"{sweeps[0].input_line} gives several values; give one, or sweep with 'rgbdgpu track -m'")
        return validated(_compose(overrides))


def path_override(key: str, path: Path) -> str:
    """An override that Hydra reads as this path, whatever characters it holds."""
    return f"{key}=" + QuotedString(str(path.absolute()).replace("${", r"\${"), Quote.single).with_quotes()


def _compose(overrides: Sequence[str]) -> DictConfig:
    # The caller may be a Hydra app of its own, and a process has only one Hydra.
    theirs, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
            return hydra.compose("config", list(overrides))
    finally:
        GlobalHydra.instance().hydra = theirs


def validated(config: DictConfig) -> Settings:
    return Settings.parse(OmegaConf.to_container(config, resolve=True), "settings")


@contextmanager
def explained(overrides: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except OverrideParseException as error:
        raise UserError(
            f"cannot read the setting {error.override}; write key=value, and quote odd characters: \"key='a (b)'\""
        ) from None
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        choices = " or ".join(option for option in error.options or () if not option.startswith("_"))
        raise UserError(f"there is no {group}={choice}; choose {choices}") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_mistyped(overrides) or f"settings: {str(error).splitlines()[0]}") from None


def _mistyped(overrides: Sequence[str]) -> str | None:
    groups = [
        o.split(",")[0]
        for o in overrides
        if (CONF_DIR / o.split(",")[0].replace("=", "/", 1)).with_suffix(".yaml").is_file()
    ]
    known = list(_keys(OmegaConf.to_container(_compose(groups))))
    for key in (override.partition("=")[0] for override in overrides):
        if key not in known and not key.startswith(("hydra", "+", "~")):
            close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
            return f"{key} is not a setting; " + (
                f"did you mean {close[0]}?" if close else "'rgbdgpu settings' lists them"
            )
    return None


def _keys(node: object, prefix: str = "") -> Iterator[str]:
    for name, child in node.items() if isinstance(node, dict) else ():
        yield prefix + name
        yield from _keys(child, f"{prefix}{name}.")
