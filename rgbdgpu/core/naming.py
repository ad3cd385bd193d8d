"""What recordings' names say: when each starts, and which number it has among the others."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple

_DATE = (
    r"(?<!\d)(?P<year>20\d\d)(?P<dash>[\W_])?(?P<month>(?(dash)\d\d?|\d\d))"
    r"(?(dash)(?P=dash))(?P<day>(?(dash)\d\d?+|\d\d))"
)
_TIMES = (
    r"(?P<hour>\d\d?)(?P<colon>[\W_])(?P<minute>\d\d)(?P=colon)(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?",
    r"(?P<hour>\d\d?)h[-_ ]?(?P<minute>\d\d)m(?:in)?[-_ ]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?s?",
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:[.,]?(?P<fraction>\d{3,}))?",
    r"(?P<hour>\d\d?)[-:.h](?P<minute>\d\d)",  # Four digits in a row, or 01_02, are more often a counter.
)
_ENDING = (
    r"(?!\d)(?:[\W_]?(?P<half>[ap])m(?![a-z]))?(?P<utc>z(?![a-z])|[\W_]?(?:utc|gmt))?"
    r"(?P<offset>(?:\+|(?(utc)-|-(?=\d\d:\d\d|(?(t)\d\d[03]0|(?!)))))"
    r"(?:0?\d|1[0-4])(?:[-:_]?(?:00|30|45))?(?!\d))?"
)
"""-0500 is an offset only in ISO 8601's form, with a T before the time: elsewhere it is a counter."""
_DATED = tuple(re.compile(_DATE + r"(?:[\W_]{0,3}|_?(?P<t>t)|[\W_]at[\W_])" + time + _ENDING) for time in _TIMES)
_UNDATED = tuple(re.compile(r"(?P<t>t)?(?<!\d)" + time + _ENDING) for time in _TIMES[:2])
_DAY = re.compile(_DATE + r"(?!\d)")
_SINCE_1970 = re.compile(r"(?<![\d.])(1[5-9]\d{8})(?:\.(\d+)|((?:\d{3}){0,3}))(?!\d)")
_OF_A_CAMERA = re.compile(r"(cam|camera|kinect|k4a|femto|realsense|sensor|device|dev|view|(?<![a-z])c)[\W_]*$")
_NO_DAY = datetime(2000, 1, 1)


class NamedTime(NamedTuple):
    clock: datetime
    """It has a zone only if the name states one."""
    resolution_s: float
    has_date: bool = True
    """If not, `clock` is on the day in the folder's name, or else in the year 2000."""

    @property
    def is_wall_time(self) -> bool:
        return self.clock.year > _NO_DAY.year

    def instants(self, zone: tzinfo | None) -> list[datetime]:
        """Two in an hour that the clocks repeat, and none in one that they skip. No zone means this computer's."""
        if self.clock.tzinfo or not self.is_wall_time:
            return [self.clock.replace(tzinfo=self.clock.tzinfo or UTC)]
        stamps_s = sorted({self.clock.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)})
        local = (datetime.fromtimestamp(stamp_s, UTC).astimezone(zone) for stamp_s in stamps_s)
        real = (time for time in local if time.replace(tzinfo=None) == self.clock)
        return [time.replace(tzinfo=timezone(time.utcoffset() or timedelta()), fold=0) for time in real]

    def instant(self, zone: tzinfo | None) -> datetime | None:
        """If there is no doubt about it."""
        instants = self.instants(zone)
        return instants[0] if self.is_wall_time and len(instants) == 1 else None


def named_time(path: Path) -> NamedTime | None:
    return _parsed(path)[0]


def serial_numbers(paths: Sequence[Path]) -> list[int] | None:
    """If the names, apart from their times, differ in one number alone, which counts neither days nor cameras."""
    split = [re.split(r"(\d+)", _parsed(path)[1]) for path in paths]
    if len({len(pieces) for pieces in split}) != 1:
        return None
    differing = [place for place, column in enumerate(zip(*split, strict=True)) if len(set(column)) > 1]
    if len(differing) != 1 or (place := differing[0]) % 2 == 0 or _OF_A_CAMERA.search(split[0][place - 1]):
        return None
    numbers = [int(pieces[place]) for pieces in split]
    days = {match and match[0] for match in (_DAY.search("".join(pieces)) for pieces in split)}
    return numbers if len(set(numbers)) == len(numbers) and len(days) == 1 else None


def _parsed(path: Path) -> tuple[NamedTime | None, str]:
    """The time in the name, and the rest of the name without its suffixes."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's own name counts)
    name = re.sub(r"(\.(mkv|bag|mcap|db3|active|part|tmp))+$", "", path.name.lower())
    for pattern in _DATED if re.search(r"(?<!\d)20\d\d", name) else _UNDATED:
        if match := pattern.search(name):
            day = match if pattern in _DATED else _DAY.search(path.parent.name)
            try:
                return _time(match, day), name.replace(match[0], "@", 1)
            except ValueError:
                break
    if match := _SINCE_1970.search(name):
        fraction = match[2] or match[3]
        clock = datetime.fromtimestamp(float(f"{match[1]}.{fraction}"), UTC)
        return NamedTime(clock, 0.1 ** len(fraction)), name.replace(match[0], "@", 1)
    return None, name


def _time(match: re.Match[str], day: re.Match[str] | None) -> NamedTime:
    found = match.groupdict()
    date = datetime(int(day["year"]), int(day["month"]), int(day["day"])) if day else _NO_DAY
    hour, fraction = int(found["hour"]), found.get("fraction") or ""
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    zone = UTC if found["utc"] else None
    if offset := re.fullmatch(r"([+-])(\d\d??)\D?(\d\d)?", found["offset"] or ""):
        zone = timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    second, microsecond = int(found.get("second") or 0), int(fraction.ljust(6, "0")[:6])
    clock = date.replace(hour=hour, minute=int(found["minute"]), second=second, microsecond=microsecond, tzinfo=zone)
    return NamedTime(clock, 0.1 ** len(fraction) if "second" in found else 60, day is match)
