"""The values of the setting `backend`."""

from typing import Literal

BackendName = Literal["auto", "cuda", "cpu"]
