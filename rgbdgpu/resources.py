"""Where the files that ship with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/ and kernels/ inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent

CONF_DIR = _ROOT / "conf"
KERNEL_DIR = _ROOT / "kernels"
MODEL_DIR = _PACKAGE / "models"
