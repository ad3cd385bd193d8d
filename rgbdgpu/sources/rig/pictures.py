"""One camera's images, in a folder."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.sources.folder import image_names, load_image
from rgbdgpu.sources.images import TOO_LARGE, Size, decode_color
from rgbdgpu.sources.numbering import numbered

Load = Callable[[], np.ndarray | Unreadable]
"""Finishes the decoding of one image, on any thread."""
_FILES_PROBED = 9


class Pictures:
    def __init__(self, path: Path) -> None:
        names = {stem: name.rpartition("/")[2] for stem, name in image_names(path).items()}
        if not names:
            raise UserError(f"{path}: holds no images; 'frames' is a folder with one JPEG or PNG a frame, or a video")
        stems, self.numbers = numbered(names, path, most_strays=0.5)
        """The numbers are those in the files' names, if one rises through them."""
        self.path, self._files = path, np.array([os.fsencode(names[stem]) for stem in stems])
        self.size = self._usual_size()

    def __len__(self) -> int:
        return len(self._files)

    def names(self) -> Iterator[str]:
        return map(os.fsdecode, self._files)

    def loads(self, places: Iterable[int], shrink: int, threaded: bool) -> Iterator[Load]:
        return (partial(self._load, place, shrink) for place in places)

    def _load(self, place: int, shrink: int) -> np.ndarray | Unreadable:
        name = os.fsdecode(self._files[place])
        try:
            return load_image(self.path, name, lambda data: decode_color(data, self.size, shrink))
        except Unreadable as fault:
            return (
                Unreadable(f"{name} is not {self.size.width}x{self.size.height} like the rest")
                if fault.misfit
                else fault
            )

    def _usual_size(self) -> Size:
        sizes, is_huge = Counter[Size](), False
        for name in self._files[np.linspace(0, len(self) - 1, _FILES_PROBED).astype(int)]:
            if (file := self.path / os.fsdecode(name)).is_file():
                try:
                    with (
                        suppress(OSError, ValueError),
                        warnings.catch_warnings(action="ignore"),
                        Image.open(file) as image,
                    ):
                        sizes[Size(*image.size)] += 1
                except Image.DecompressionBombError:
                    is_huge = True
        if is_huge and not sizes:
            raise UserError(f"{self.path}: its frames are {TOO_LARGE}")
        if not sizes:
            raise UserError(f"{self.path}: its images cannot be read; copy or export them again, as JPEG or PNG")
        return sizes.most_common(1)[0][0]
