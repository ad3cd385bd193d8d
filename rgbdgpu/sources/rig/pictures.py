"""One camera's images, in a folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from rgbdgpu.errors import UserError
from rgbdgpu.sources.folder import by_number, image_names, load_image
from rgbdgpu.sources.images import Size, Unreadable, decode_color

Load = Callable[[], np.ndarray | Unreadable]
"""Finishes the decoding of one image, on any thread."""
_FILES_PROBED = 9


class Pictures:
    def __init__(self, path: Path) -> None:
        names = {stem: name.rpartition("/")[2] for stem, name in image_names(path).items()}
        if not names:
            raise UserError(f"{path}: holds no images; 'frames' is a folder with one JPEG or PNG a frame, or a video")
        stems = sorted(names, key=by_number)
        self.path, self._files = path, np.array([os.fsencode(names[stem]) for stem in stems])
        self.numbers = self._numbers(stems)
        """Those in the files' names, if one number is all that differs between them."""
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

    def _numbers(self, stems: list[str]) -> np.ndarray | None:
        parts = list(map(by_number, stems))
        usual = Counter(tuple(own[::2]) for own in parts).most_common(1)[0][0]
        fits = [tuple(own[::2]) == usual for own in parts]
        if not all(fits) and 2 * sum(fits) > len(fits):
            stray, other = (os.fsdecode(self._files[fits.index(fit)]) for fit in (False, True))
            raise UserError(f"{self.path}: {stray} is not named like the other frames ({other}); move or rename it")
        if not all(fits) or len(usual) == 1:
            return None
        numbers = np.array([own[1::2] for own in parts], float)
        varying = np.flatnonzero(np.ptp(numbers, axis=0))
        own = numbers[:, varying[0] if len(varying) else -1]
        return own if len(varying) <= 1 and (np.diff(own) > 0).all() else None

    def _usual_size(self) -> Size:
        sizes: Counter[Size] = Counter()
        for name in self._files[np.linspace(0, len(self) - 1, _FILES_PROBED).astype(int)]:
            if (file := self.path / os.fsdecode(name)).is_file():
                with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(file) as image:
                    sizes[Size(*image.size)] += 1
        if not sizes:
            raise UserError(f"{self.path}: its images cannot be read; copy or export them again, as JPEG or PNG")
        return sizes.most_common(1)[0][0]
