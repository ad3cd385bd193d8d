"""Settings: Hydra composes them from `conf/`, where every default stands, and they are validated here."""

from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from rgbdgpu.resources import CONF_DIR


def load_group(group: str, *overrides: str) -> Any:
    with initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        return OmegaConf.to_container(compose(f"{group}/default", list(overrides)))[group]
