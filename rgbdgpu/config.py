"""Settings: Hydra composes them from `conf/`, where every default stands, and they are validated here."""

import copy
import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from rgbdgpu.analytics.audit.settings import AuditSettings
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.batch.settings import BatchSettings, SweepSettings
from rgbdgpu.core.errors import UserError, printable
from rgbdgpu.core.files import MAX_YAML_BYTES, load_yaml, read_small
from rgbdgpu.core.resources import CONF_DIR
from rgbdgpu.detect.settings import DetectorSettings
from rgbdgpu.live.settings import LiveSettings, MqttSettings
from rgbdgpu.page.settings import PageSettings
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.train.settings import TrainSettings

MAX_SETTINGS_VALUES = 5000
_SEARCH_PATH = "hydra.searchpath"
_OPEN_KEY = "detector.features"  # It holds only changes to a model's features, so new keys need no +.
_PLUGINS_OF_THE_EXTRA = ("hydra/launcher/joblib", "hydra/sweeper/optuna")


class Settings(PipelineSettings):
    scene: SceneSettings
    live: LiveSettings
    mqtt: MqttSettings
    page: PageSettings
    analytics: AnalyticsSettings
    audit: AuditSettings
    batch: BatchSettings
    sweep: SweepSettings
    simulate: SimulateSettings
    train: TrainSettings
    render: RenderSettings


def load_settings(*overrides: str, config_dir: str | Path | None = None) -> Settings:
    """The defaults, changed by Hydra overrides such as "tracker=paper", "+experiment=paper" or "tracker.max_gap_s=5".

    `config_dir` holds experiments and group options of your own, laid out as `conf/` is.
    """
    if config_dir is not None:
        overrides = (config_dir_override(Path(config_dir)), *overrides)
    return validated(Composer.of(overrides).compose(overrides))


def validated(config: DictConfig) -> Settings:
    with _explained():
        values = OmegaConf.to_container(config, resolve=True)
    try:
        return Settings.parse(_with_own_detector(values), "settings")
    except UserError as error:
        if "is missing" in str(error) or "extract tag" in str(error):
            raise UserError(f"{error}; a group option of your own takes the rest with 'defaults: [default]'") from None
        raise


def _with_own_detector(values: Any) -> Any:
    """A `detector._target_` takes the keys beside it as its arguments, apart from Liu's if it was added to those."""
    node, lius = values.get("detector"), DetectorSettings.model_fields.keys()
    if not (isinstance(node, dict) and "_target_" in node):
        return values
    if not lius <= node.keys():
        return values | {"detector": load_settings().detector, "own_detector": node}
    own = {key: value for key, value in node.items() if key not in lius}
    return values | {"detector": {key: node[key] for key in lius}, "own_detector": own}


def path_override(key: str, path: Path) -> str:
    """An override that Hydra reads as this path, whatever characters it holds."""
    return f"{key}=" + QuotedString(str(path.absolute()).replace("${", r"\${"), Quote.single).with_quotes()


def config_dir_override(folder: Path) -> str:
    """What `--config-dir` stands for. As an override, it goes wherever the other settings go."""
    return f"{_SEARCH_PATH}=[{QuotedString(str(folder.expanduser().absolute()), Quote.single).with_quotes()}]"


class _CheckedRepository(ConfigRepository):
    """Hydra writes out every alias, so a user's file is measured before Hydra reads it."""

    def __init__(self, search_path: ConfigSearchPath, config_dirs: Sequence[Path]) -> None:
        super().__init__(search_path)
        self._config_dirs = config_dirs

    def load_config(self, config_path: str) -> ConfigResult | None:
        for file in (folder / f"{config_path.removesuffix('.yaml')}.yaml" for folder in self._config_dirs):
            if file.is_file():
                load_yaml(read_small(file, MAX_YAML_BYTES), file, MAX_SETTINGS_VALUES)
        return super().load_config(config_path)


class Composer(ConfigLoaderImpl):
    """Hydra's loader, without the global state that a caller's own Hydra app may be using.

    Merging the files takes a tenth of a second, so it is done once for each choice of group options.
    """

    def __init__(self, config_dirs: Sequence[Path] = ()) -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(str(CONF_DIR))
        for folder in config_dirs:
            if not folder.is_dir():
                raise UserError(f"{folder}: no such folder; --config-dir takes the one that holds experiment/NAME.yaml")
            search_path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="schema"))
        super().__init__(search_path)
        self.repository, self.config_dirs = _CheckedRepository(search_path, config_dirs), config_dirs
        self._merged: dict[tuple[str, ...], DictConfig] = {}

    @staticmethod
    def of(overrides: Sequence[str]) -> "Composer":
        """One that searches the folders that these overrides name. A user's files may change, so they are read anew."""
        for override in _shipped().parse([line for line in overrides if line.startswith(f"{_SEARCH_PATH}=")]):
            folders = value if isinstance(value := override.value(), list) else [value]
            return Composer([Path(str(folder).removeprefix("file://")) for folder in folders])
        return _shipped()

    def parse(self, overrides: Sequence[str]) -> list[Override]:
        for line in (line for line in overrides if printable(line) != line):
            raise UserError(f"the setting {line} is not UTF-8; if it names a file or a folder, rename that")
        with _explained():
            return OverridesParser.create(self).parse_overrides(list(overrides))

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """One job's config, without Hydra's own part."""
        return job_part(self.load_configuration("config", list(overrides), RunMode.RUN))

    def as_yaml(self, overrides: Sequence[str], part: str, resolve: bool) -> str:
        """Of the `part` "job", "hydra" or "all". Hydra's own part has values that only a running job can resolve."""
        config = self.load_configuration("config", list(overrides), RunMode.RUN)
        own = "" if part == "job" else OmegaConf.to_yaml({"hydra": config.hydra})
        with _explained():
            return own if part == "hydra" else own + OmegaConf.to_yaml(job_part(config), resolve=resolve)

    def load_configuration(
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, *_: Any, **__: Any
    ) -> DictConfig:
        """As in Hydra, a multirun's own config leaves out what is swept."""
        parsed = self.parse(overrides)
        choices: list[Override] = []
        values: list[Override] = []
        for override in parsed:
            if not override.is_sweep_override():
                (choices if self._chooses(override) else values).append(override)
            elif run_mode == RunMode.RUN:
                raise UserError(
                    f"{override.input_line} gives several values; give one, or sweep with 'rgbdgpu track -m'"
                )
        if (lines := tuple(str(choice.input_line) for choice in choices)) not in self._merged:
            self._merged[lines] = self._merge(lines)
        config = copy.deepcopy(self._merged[lines])
        for override in values:
            with _explained(config, override):
                self._apply_overrides_to_config([override], config)
        config.hydra.overrides.hydra = [one.input_line for one in parsed if one.is_hydra_override()]
        config.hydra.overrides.task = [one.input_line for one in parsed if not one.is_hydra_override()]
        return config

    def _chooses(self, override: Override) -> bool:
        return self.repository.group_exists(override.key_or_group) and not isinstance(override.value(), dict)

    def _merge(self, choices: Sequence[str]) -> DictConfig:
        with _explained():
            config = super().load_configuration("config", list(choices), RunMode.RUN)
        files = [f"{group}/{option}.yaml" for group, option in config.hydra.runtime.choices.items()]
        for own, shipped in ((folder / file, CONF_DIR / file) for folder in self.config_dirs for file in files):
            if own.exists() and shipped.exists() and own.read_bytes() != shipped.read_bytes():
                raise UserError(f"{own} would be ignored, as rgbdgpu has a file of that name; give yours another")
        if "experiment" in config:
            raise UserError("an experiment's file must begin with the line '# @package _global_'")
        if OmegaConf.is_dict(changes := OmegaConf.select(config, _OPEN_KEY, throw_on_resolution_failure=False)):
            OmegaConf.set_struct(changes, False)
        return config


def job_part(config: DictConfig) -> DictConfig:
    """The same config, from which Hydra's own part has been removed."""
    with open_dict(config):
        config.pop("hydra", None)
    return config


@cache
def _shipped() -> Composer:
    return Composer()


@contextmanager
def _explained(config: DictConfig | None = None, override: Override | None = None) -> Iterator[None]:
    """Hydra's errors, and those of a user's files, as one line that says what to do."""
    try:
        yield
    except OverrideParseException as error:
        raise UserError(
            f"cannot read the setting {error.override}; write key=value, and quote odd characters: \"key='a (b)'\""
        ) from None
    except MissingConfigException as error:
        raise UserError(_missing(str(error.missing_cfg_file), error.options or ())) from None
    except YAMLError as error:
        raise UserError(f"settings: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise UserError("settings: a file's 'defaults' list includes the file itself") from None
    except (HydraException, OmegaConfBaseException, ValueError, OSError) as error:
        cause = str(error) or str(error.__cause__)
        if "No match in the defaults list" in cause and "use +" in cause:
            raise UserError(f"settings: write {cause.rpartition('use ')[2]}, with the +") from None
        raise UserError((override and _mistyped(override, config)) or f"settings: {cause.splitlines()[0]}") from None


def _missing(file: str, options: Sequence[str]) -> str:
    group, _, option = file.rpartition("/")
    if file in _PLUGINS_OF_THE_EXTRA:
        return f"{group}={option} needs a plugin that is not installed; install the extra 'sweep' (scripts/setup sweep)"
    choices = " or ".join(name for name in options if not name.startswith("_"))
    own = f"give --config-dir DIR for your own DIR/{file}.yaml"
    return f"there is no {group}={option}; " + (f"choose {choices}, or {own}" if choices else own)


def _mistyped(override: Override, config: DictConfig | None) -> str | None:
    key, known = override.get_key_element(), list(_keys(OmegaConf.to_container(config)))
    if key in known or key.startswith(("hydra", "+", "~")):
        return None
    if key.endswith("._target_"):
        return f"settings: write +{override.input_line}, with the +, and likewise its arguments"
    known = [name for name in known if not name.startswith("hydra")]
    close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    return f"{key} is not a setting; " + (f"did you mean {close[0]}?" if close else "'rgbdgpu settings' lists them")


def _keys(node: object, prefix: str = "") -> Iterator[str]:
    for name, child in node.items() if isinstance(node, dict) else ():
        yield prefix + name
        yield from _keys(child, f"{prefix}{name}.")
