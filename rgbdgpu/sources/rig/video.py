"""One camera's images, in a video file."""

from array import array
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.sources.images import Size, block_middles
from rgbdgpu.sources.rig.pictures import Load

# Playlists and the like are left out: they name other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,nut,mxf,dhav,yuv4mpegpipe,h264,hevc,m4v,mjpeg"
_FRAMES_AHEAD = 4

Decoded = Generator[tuple[int, av.VideoFrame | None], None, None]


class Video:
    """Its packets are listed once, without decoding, so that a frame has the same place however it is reached."""

    def __init__(self, path: Path) -> None:
        self.path, stamps, keys = path, array("d"), array("b")
        try:
            with self._open() as container:
                stream, kind = container.streams.video[0], container.format.name
                for packet in (packet for packet in _packets(container) if packet.size and not packet.is_discard):
                    stamps.append(np.nan if packet.pts is None else packet.pts)
                    keys.append(packet.is_keyframe)
                tick_s, rate = float(stream.time_base or 0), float(stream.guessed_rate or 25)
                codec, self._stamps = stream.codec_context, np.sort(stamps)
                self._stored, reorders = Size(codec.width, codec.height), codec.has_b_frames
            timed = bool(np.isfinite(self._stamps[0]) and (np.diff(self._stamps) > 0).all())
        except (av.FFmpegError, IndexError, AttributeError):
            raise UserError(
                f"{path}: not a video that can be read, or cut off; give a whole MP4, MKV or AVI file, "
                "or a folder of images"
            ) from None
        self.times_s = ((self._stamps - self._stamps[0]) * tick_s if timed else np.arange(len(stamps)) / rate).round(6)
        # A program stream stamps only some frames, and AVI and ASF stamp them in the order of decoding.
        self._stamped = timed and kind != "mpeg" and not (reorders and kind in ("avi", "asf"))
        """Whether frames can be told by their time stamps. If not, they are counted from the start."""
        places = np.searchsorted(self._stamps, stamps) if self._stamped else np.arange(len(stamps))
        self._keys = np.union1d([0], places[np.array(keys, bool)])
        with closing(self._decoded_near(0)) as frames:
            # A phone stores its frames as the sensor lies, with a note of how to show them.
            self._turns = next((round(frame.rotation / 90) for _, frame in frames if frame), 0)
        self.size = Size(*self._stored[:: -1 if self._turns % 2 else 1])

    def __len__(self) -> int:
        return len(self._stamps)

    def names(self) -> Iterator[str]:
        yield ""

    def loads(self, places: Iterable[int], shrink: int, threaded: bool) -> Iterator[Load]:
        """`places` never fall."""
        images = self._images(places, shrink)
        return (partial(lambda ready: ready, image) for image in (_ahead(images) if threaded else images))

    def _images(self, places: Iterable[int], shrink: int) -> Iterator[np.ndarray | Unreadable]:
        decoded: Decoded | None = None
        at, frame, converter = -1, None, VideoReformatter()
        for place in places:
            if decoded is None or (self._stamped and self._key_before(place) > at + 1):
                decoded, at = self._decoded(self._key_before(place) if self._stamped else 0), -1
            while at < place:
                at, frame = next(decoded, (len(self), None))
            if at != place or frame is None or (frame.width, frame.height) != self._stored:
                yield Unreadable(f"frame {place} of {self.path.name} is damaged, or is built on one that is")
            else:
                image = np.rot90(converter.reformat(frame, format="bgr24").to_ndarray(), self._turns)
                yield _halved(np.ascontiguousarray(image), shrink)

    def _decoded(self, key: int) -> Decoded:
        """Frames with their places, from that key frame or before. Some formats seek too far, and get another try."""
        for start in (key, self._key_before(key - 1), 0):
            with closing(self._decoded_near(start)) as frames:
                first = next(frames, None)
                if start == 0 or (first and first[0] <= key):
                    yield from chain([first] if first else [], frames)
                    return

    def _decoded_near(self, start: int) -> Decoded:
        """Frames that lean on a damaged one are None: what a decoder makes up for them depends on where it began."""
        with suppress(av.FFmpegError), self._open() as container:
            if start:
                container.seek(int(self._stamps[start]), stream=container.streams.video[0])
            place, damaged = -1, set()
            for number, packet in enumerate(_packets(container)):
                if packet.size and not self._stamped:
                    packet.pts = number
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    damaged.add(self._place(packet.pts) if self._stamped else max(place + 1, self._key_before(number)))
                    continue
                for frame in frames:
                    if self._stamped:
                        place = self._place(frame.pts)
                    else:  # A key frame puts the count right again after frames were lost.
                        place = max(place + 1, (frame.pts or 0) if frame.key_frame else 0)
                    damaged = {own for own in damaged if own >= self._key_before(place)} if frame.key_frame else damaged
                    if frame.is_corrupt:
                        damaged.add(place)
                    yield place, None if any(self._key_before(place) <= own <= place for own in damaged) else frame

    def _place(self, stamp: int | None) -> int:
        return -1 if stamp is None else int(np.searchsorted(self._stamps, stamp, "right")) - 1

    def _key_before(self, place: int) -> int:
        return int(self._keys[np.searchsorted(self._keys, max(place, 0), "right") - 1])

    def _open(self) -> InputContainer:
        options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
        container = av.open(str(self.path.absolute()), options=options, metadata_errors="ignore")
        for stream in container.streams.video:
            if stream.codec_context:
                stream.codec_context.thread_count = 1  # A decoder's own threads hide damage.
        return container


def _packets(container: InputContainer) -> Iterator[av.Packet]:
    """Up to the end of the file, or the place where it breaks off. An empty one comes last, and drains the decoder."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(video=0) if packet.size or packet.dts is None)


def _halved(image: np.ndarray, shrink: int) -> np.ndarray:
    """Again and again, which is the quickest way to each block's mean."""
    return image if shrink == 1 else _halved(block_middles(image, 2, 2), shrink // 2)


def _ahead(images: Iterator[np.ndarray | Unreadable]) -> Iterator[np.ndarray | Unreadable]:
    """The same images, made on a thread of their own a few frames ahead."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(images, _FRAMES_AHEAD))
        while ready := coming.result():
            coming = thread.submit(list, islice(images, _FRAMES_AHEAD))
            yield from ready
