"""A folder of one camera's consecutive recordings, read as one."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property, lru_cache, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.blocks import FrameBlock
from rgbdgpu.core.contents import ImageDigest
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Position
from rgbdgpu.core.naming import named_time, serial_numbers
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.formats import is_named_like_recording, open_unchecked, recordings_in
from rgbdgpu.sources.growth import Settled, StillWritten, being_written, file_state
from rgbdgpu.sources.pairing import Damage, Packet
from rgbdgpu.sources.recording import Outline, Recording
from rgbdgpu.sources.seams import NoSeries, Part, PlacedPart, lay_out
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import site_beside

_PARTS_KEPT_OPEN = 3
_USUAL_PERIOD_S = 1 / 30


class Series(Recording):
    """A position is the part's number, and then the position in that part. A packet's content names its part too."""

    def __init__(
        self, path: Path, settings: SourceSettings, zone: tzinfo | None = None, settled: Settled | None = None
    ) -> None:
        self._states = {member: file_state(member) for member in recordings_in(path)}
        self._part_settings, self._faults = settings.replace(start_time=None), dict[Path, str]()
        self._outlines, self._cameras = dict[Path, Outline](), dict[Path, Camera]()
        self._first_images = dict[Path, list[ImageDigest]]()
        self._survey(path)
        finished = self._finished(path, settled)
        self._open = lru_cache(_PARTS_KEPT_OPEN)(partial(_open_part, self._part_settings, self._camera))
        period_s = 1 / self._camera.fps
        parts = [Part(own, self._outlines[own], period_s, partial(self._open, own)) for own in finished]
        try:
            self._refuse_other_cameras(finished)
            self._placed, start_time, named = lay_out(parts, zone, settings.start_time)
        except NoSeries as cause:
            raise UserError(_no_series(path, cause, finished)) from None
        self._damaged = self._place_faults()
        first = self._open(self._placed[0].part.path)
        self._has_color = any(own.part.outline.has_color for own in self._placed)
        self._unit_is_certain, self._depth_type = first._unit_is_certain, first._depth_type
        self._unit_is_assumed, self.assumptions = first._unit_is_assumed, first.assumptions
        self._marks_no_depth_with_0 = first._marks_no_depth_with_0
        self.serial, self.notes = first.serial, self._notes()
        super().__init__(path, settings, start_time)
        self.zone_is_assumed = bool(named and not (zone or named.clock.tzinfo or settings.start_time))

    def __len__(self) -> int:
        return self._first_frames[-1]

    @property
    def site_file(self) -> Path | None:
        return series_site(self.path)

    def fingerprint(self) -> str:
        return self.fingerprint_up_to(self.extent())

    def extent(self) -> tuple[int, ...]:
        """The number of parts and, if the last one may yet be added to, its size."""
        last = self._placed[-1].part.outline
        return (len(self._placed),) if last.is_closed else (len(self._placed), last.size)

    def fingerprint_up_to(self, extent: tuple[int, ...]) -> str:
        count, *size = extent or (0,)
        seams = [(own.part.path.name, own.shift_s, own.lost_s) for own in self._placed[:count]]
        contents = self._digests[: count - len(size)]
        if size and count <= len(self._placed):
            contents.append(self._placed[count - 1].part.open().fingerprint_of_start(*size))
        facts = self.camera.model_dump_json(), self._settings.model_dump_json(), str(self.start_time), seams, contents
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def is_being_written(self) -> bool:
        if self._unfinished or set(recordings_in(self.path)) != set(self._states):
            return True
        return bool(being_written(self._states, [], self._period_s))

    @property
    def duration_s(self) -> float:
        """With the time between its parts."""
        last = self._placed[-1]
        return last.time_s + last.part.outline.length * self._period_s

    def changed_views(self) -> Iterator[tuple[Recording, str]]:
        for before, own in pairwise(self._placed):
            if own.is_other_view:
                names = f"{before.part.path.name} and {own.part.path.name}"
                cause = f"{names} show different views, so they come from different cameras or places"
                yield own.part.open(), _no_series(self.path, cause, [each.part.path for each in self._placed])

    def _image_digests(self, blocks: Iterable[FrameBlock]) -> list[ImageDigest]:
        firsts = [image.later(own.time_s) for own in self._placed for image in self._first_images[own.part.path]]
        return firsts + super()._image_digests(blocks)

    def _notes(self) -> list[str]:
        used = {own.part.path for own in self._placed}
        repeats = [path for path in self._outlines if path not in used and path not in self._unfinished]
        unreadable = [path for path in self._faults if path not in self._unfinished]
        first, last = (self._placed[end].part.path.name for end in (0, -1))
        notes = [f"{first} to {last}, {len(used)} recordings" if len(used) > 1 else first]
        if any(own.is_assumed for own in self._placed):
            notes.append("they give no times, so each is taken to begin where the one before it ends")
        for cause, paths in (("repeated", repeats), ("unreadable", unreadable), ("not yet whole", self._unfinished)):
            if paths:
                more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
                notes.append(f"left out as {cause}: {paths[0].name}{more}")
        return notes

    def _survey(self, path: Path) -> None:
        """A part that has no calibration takes the others': a recorder may write it only once."""
        lacking = self._survey_parts(list(self._states), None)
        cameras = [self._cameras[own] for own in self._cameras if self._outlines[own].has_color]
        cameras += self._cameras.values()
        if lacking and not cameras and (path / "camera.yaml").is_file():
            cameras = [read_camera(path / "camera.yaml")]
        if cameras:
            self._camera = cameras[0]
            self._survey_parts(lacking, self._camera)

    def _survey_parts(self, members: list[Path], camera: Camera | None) -> list[Path]:
        """Gives those whose camera is not known."""
        lacking = []
        for member in members:
            try:
                recording = open_unchecked(member, self._part_settings)
                lacking.append(member)
                recording.camera = camera or recording.camera
                self._outlines[lacking.pop()] = recording.outline()
                self._cameras[member], self._first_images[member] = recording.camera, recording.first_image()
                self._faults.pop(member, None)
            except (UserError, OSError) as error:
                if is_named_like_recording(member):
                    self._faults[member] = str(error)
        return lacking

    def _finished(self, path: Path, settled: Settled | None) -> list[Path]:
        """The readable parts that come before any that is still being written."""
        unclosed = [own for own in self._states if not (own in self._outlines and self._outlines[own].is_closed)]
        period_s = 1 / self._camera.fps if self._cameras else _USUAL_PERIOD_S
        growing = being_written(self._states, unclosed, period_s).intersection([*self._outlines, *self._faults])
        if settled:
            growing |= {own for own in self._faults if settled.may_grow(own, True)}
            growing |= {own for own, outline in self._outlines.items() if settled.may_grow(own, outline.lacks_its_end)}
        self._unfinished = [
            own for own in self._states if own in growing or any(self._precedes(other, own) for other in growing)
        ]
        if finished := [own for own in self._states if own in self._outlines and own not in self._unfinished]:
            return finished
        if growing:
            raise StillWritten(
                f"{path}: {min(growing).name} is still being written; track the folder once that is whole"
            )
        raise UserError(next(iter(self._faults.values()), f"{path}: holds no recording"))

    def _precedes(self, one: Path, other: Path) -> bool:
        """As far as that can be told of a part that cannot be read to its end."""
        dates = [self._outlines[own].start_time if own in self._outlines else None for own in (one, other)]
        if dates[0] and dates[1] and dates[0] != dates[1]:
            return dates[0] < dates[1]
        times = [named.clock.replace(tzinfo=None) for own in (one, other) if (named := named_time(own))]
        if len(set(times)) == 2:
            return times[0] < times[1]
        numbers = serial_numbers([one, other])
        return numbers is not None and numbers[0] < numbers[1]

    def _refuse_other_cameras(self, members: list[Path]) -> None:
        """What a part does not state cannot differ."""
        seen: dict[str, tuple[Path, Any]] = {}
        for member in members:
            camera, outline = self._cameras[member], self._outlines[member]
            facts = {
                "serial numbers": outline.serial,
                "image sizes": (camera.depth.width, camera.depth.height),
                "depth units": camera.depth.unit_m,
                "depth lenses": camera.depth,
                "colour lenses": outline.has_color and camera.color_lens,
                "frame rates": outline.states_rate and camera.fps,
            }
            for name, fact in facts.items():
                other, known = seen.setdefault(name, (member, fact)) if fact else (member, fact)
                if not _alike(known, fact):
                    raise NoSeries(
                        f"{other.name} and {member.name} have different {name}, "
                        "so they come from different cameras or modes"
                    )

    def _place_faults(self) -> dict[int, Damage]:
        """By the number of the part that follows. A damaged file beside a seam that lacks nothing is a stray one."""
        damaged: dict[int, Damage] = {}
        paths = [own.part.path for own in self._placed]
        for member, fault in self._faults.items():
            number = bisect_right(paths, False, key=partial(self._precedes, member))
            is_beside = number < len(paths) or self._precedes(paths[-1], member)
            lacks_time = not 0 < number < len(paths) or self._placed[number].lost_s > self._placed[0].part.period_s / 2
            if is_beside and lacks_time and member not in self._unfinished:
                damaged.setdefault(number, Damage(fault.replace(str(member), member.name).partition(";")[0]))
        return damaged

    @cached_property
    def _digests(self) -> list[str]:
        """A file need not be opened again for it."""
        parts = (own.part for own in self._placed)
        return [
            own.open().fingerprint() if own.path.is_dir() else repr([*self._states[own.path].values()]) for own in parts
        ]

    @cached_property
    def _first_frames(self) -> list[int]:
        """Of each part, and of what would follow the last."""
        lengths = (max(own.part.outline.length - _repeated(own), 1) for own in self._placed)
        return [0, *accumulate(lengths)]

    @cached_property
    def _first_bytes(self) -> list[float]:
        """A series of files is sought by its bytes, as one file is, and so finds the frames that that would."""
        outlines = [own.part.outline for own in self._placed]
        if not all(outline.stored_bytes for outline in outlines):
            return [*self._first_frames]
        lengths = zip(outlines, np.diff(self._first_frames).tolist(), strict=True)
        return [0, *accumulate(outline.stored_bytes * length / outline.length for outline, length in lengths)]

    def _own_camera(self) -> Camera:
        return self._camera

    def _names(self) -> list[str]:
        return []

    def _seek(self, index: float) -> Position | None:
        byte = self._first_bytes[-1] * (index - 0.5) / len(self)
        number = bisect_right(self._first_bytes, byte, 1, len(self._placed)) - 1
        own, (first, end) = self._placed[number], self._first_bytes[number : number + 2]
        length, repeated = own.part.outline.length, _repeated(own)
        with suppress(UserError, OSError):
            position = own.part.open()._seek(repeated + (length - repeated) * (byte - first) / (end - first) + 0.5)
            return (number, *position) if position else (number + 1,) if number + 1 < len(self._placed) else None
        return (number,)

    def _packets(self, position: Position) -> Iterator[Packet | Damage]:
        first, is_cut_off = position[0] if position else 0, False
        for number in range(first, len(self._placed)):
            within = position[1:] if number == first else ()
            if not (within or is_cut_off) and (damage := self._damage_before(number)):
                yield damage
            is_cut_off = False
            for packet in self._part_packets(number, within):
                is_cut_off = isinstance(packet, Damage)
                yield packet
        if damage := self._damaged.get(len(self._placed)):
            yield damage

    def _damage_before(self, number: int) -> Damage | None:
        own, before = self._placed[number], self._placed[number - 1].part.path.name
        if own.lost_s <= self._period_s / 2:
            return self._damaged.get(number)
        damage = self._damaged.get(number) or Damage(
            f"nothing was recorded between {before} and {own.part.path.name}", kind="missing"
        )
        guess = f"; it is taken to be as long as {before}" if own.is_assumed else ""
        return damage._replace(reason=damage.reason + guess)

    def _part_packets(self, number: int, position: Position) -> Iterator[Packet | Damage]:
        own = self._placed[number]
        new_from_s = own.part.outline.first_s - own.lost_s - self._period_s / 2 if _repeated(own) else -math.inf
        try:
            recording = own.part.open()
        except (UserError, OSError):
            yield Damage(f"{own.part.path.name} can no longer be read")
            return
        for packet in recording._packets(position):
            if isinstance(packet, Damage):
                yield packet._replace(end_stamp_s=packet.end_stamp_s and packet.end_stamp_s + own.shift_s)
            elif packet.stamp_s >= new_from_s:
                stamp_s = recording._shifted(packet.stamp_s, own.shift_s) if own.shift_s else packet.stamp_s
                yield Packet(packet.stream, stamp_s, (number, *packet.position), (recording, packet.content))

    def _depth(self, content: tuple[Recording, Any], out: np.ndarray) -> np.ndarray:
        recording, own = content
        if recording._depth_type == self._depth_type:
            return recording._depth(own, out)
        stored = recording._depth(own, view := out.view(recording._depth_type))
        if stored is not view:
            return stored
        out.byteswap(inplace=True)
        return out

    def _color(self, content: tuple[Recording, Any], shrink: int) -> np.ndarray:
        return content[0]._color(content[1], shrink)


def series_site(folder: Path) -> Path | None:
    """The folder's own, or else that of its first recording."""
    return site_beside(folder) or next(map(site_beside, recordings_in(folder)), None)


def _no_series(path: Path, cause: object, members: list[Path]) -> str:
    patterns = " ".join(sorted({f"{path}/*{'/' if own.is_dir() else own.suffix}" for own in members}))
    return (
        f"{path}: {cause}. A series is one camera's consecutive recordings. To track these as a batch, "
        f"give {patterns}, or move each camera's recordings to a folder of its own and give those folders"
    )


def _open_part(settings: SourceSettings, camera: Camera, path: Path) -> Recording:
    recording = open_unchecked(path, settings)
    recording.camera = camera
    return recording


def _repeated(own: PlacedPart) -> int:
    return max(round(-own.lost_s / own.part.period_s), 0)


def _alike(one: Any, other: Any) -> bool:
    """Formats round a lens differently, and hold more or less of it."""
    if isinstance(one, Lens):
        numbers = [
            (lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cy, *lens.coefficients) for lens in (one, other)
        ]
        return one == other or np.allclose(numbers[0], numbers[1], rtol=1e-5, atol=1e-6)
    return math.isclose(one, other, rel_tol=0.01) if isinstance(one, float) else one == other
