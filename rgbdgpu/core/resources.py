"""Where the files that ship with the package lie."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parents[1]
# A wheel holds conf/, kernels/ and native/ inside the package; a checkout holds them beside it.
_ROOT = PACKAGE_DIR if (PACKAGE_DIR / "kernels").is_dir() else PACKAGE_DIR.parent

CONF_DIR = _ROOT / "conf"
KERNEL_DIR = _ROOT / "kernels"
NATIVE_DIR = _ROOT / "native"
MODEL_DIR = PACKAGE_DIR / "models"
