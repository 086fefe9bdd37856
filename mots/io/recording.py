"""A video that has an end, as a file or behind a URL. Every frame is read, and damage is never passed over."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
import numpy as np

from mots.errors import MotsError
from mots.io.addresses import Address
from mots.io.decoding import Display, cause_of, declared_fps, has_clock, open_video, video_stream
from mots.io.truncation import is_cut_short
from mots.structures import Frame

_MEASURED_PACKETS = 60
_MAX_FALSE_ALARMS = 5


class VideoSource:
    """As a player shows it: turned upright, with square pixels, on its own clock."""

    is_live = False

    def __init__(self, place: Path | Address, fps: float | None, fallback_fps: float) -> None:
        self._place = place
        self.name = place.stem if isinstance(place, Path) else place.name
        self.path: Path | str = place if isinstance(place, Path) else place.shown
        with open_video(place) as container:
            stream = video_stream(container)
            self._has_clock = has_clock(container)
            own_fps = declared_fps(stream)
            # For an uneven rate, FFmpeg declares one fine enough for every stamp, up to the tick of the clock.
            if 0 < 1.5 * (measured_fps := _measured_fps(container)) < own_fps:
                own_fps = measured_fps
            self.fps = (own_fps if self._has_clock else fps) or fps or own_fps or fallback_fps
            seconds = (container.duration or 0) / av.time_base
            self.frame_count: int | None = stream.frames or round(seconds * self.fps) or None

    def __iter__(self) -> Iterator[Frame]:
        count, start_seconds, seconds = 0, None, -1 / self.fps
        with open_video(self._place) as container:
            display = Display(video_stream(container), self._place)
            try:
                for picture in pictures(container, self._place):
                    stamp = picture.time if self._has_clock else None
                    if start_seconds is None:
                        start_seconds = stamp
                    if stamp is not None and start_seconds is not None and stamp - start_seconds > seconds:
                        seconds = stamp - start_seconds
                    else:
                        seconds += 1 / self.fps
                    yield Frame(count, seconds, display.rgb(picture))
                    count += 1
                if isinstance(self._place, Path) and is_cut_short(self._place, container.format.name):
                    raise EOFError("the file is cut short")
            except (av.FFmpegError, EOFError) as error:
                cause = cause_of(error) if isinstance(error, av.FFmpegError) else error
                where = f"frame {count} ({max(seconds, 0):.1f} s)"
                raise MotsError(f"{self.path} is damaged at {where}: {cause}. Repair or replace it.") from None
        if count == 0:
            raise MotsError(f"{self.path} holds no frames. Give a video file or a folder of frames.")


def _measured_fps(container: av.container.InputContainer) -> float:
    stream, stamps = video_stream(container), set()
    with suppress(av.FFmpegError):  # damage is reported when the frames are read
        stamps = {packet.pts for packet in islice(container.demux(stream), _MEASURED_PACKETS) if packet.pts is not None}
    if len(stamps) < 2 or not stream.time_base:
        return 0
    return 1 / float(np.median(np.diff(sorted(stamps))) * float(stream.time_base))


def pictures(container: av.container.InputContainer, place: Path | Address) -> Iterator[av.VideoFrame]:
    """Those before the first damage, and then an `FFmpegError` or an `EOFError`."""
    stream = video_stream(container)
    stream.codec_context.thread_type = "AUTO"
    # A recorded broadcast starts wherever it was switched on, and a mere join in it marks a sound packet as corrupt.
    is_waiting = is_broadcast = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
    skips = _Skips(place)
    for packet in container.demux(stream):
        if is_waiting := is_waiting and not packet.is_keyframe:
            continue
        is_cut = packet.is_corrupt and not is_broadcast
        if packet.pts is not None and not packet.is_discard:
            skips.awaited.add(packet.pts)
        for picture in stream.decode(None if is_cut else packet):
            if picture.is_corrupt:
                raise EOFError("a part of the picture is missing")
            skips.check_until(picture.pts)
            yield picture
        if is_cut:
            raise EOFError("its data is cut short")
    skips.check_until(math.inf)


class _Skips:
    """Finds out why a packet gave no picture.

    HEVC's decoder skips damage in silence, and PyAV swallows the errors that a decoder's threads give at the end.
    Decoding strictly throughout would refuse good videos for a flaw in their metadata.
    """

    def __init__(self, place: Path | Address) -> None:
        self._place, self._false_alarms = place, 0
        self.awaited: set[int] = set()
        """The stamps of packets whose pictures are yet to come."""
        self._has_begun = False

    def check_until(self, stamp: float | None) -> None:
        due = {awaited for awaited in self.awaited if stamp is None or awaited <= stamp}
        self.awaited -= due
        # Some videos have many such packets by design, such as second fields, and each look costs a group of pictures.
        if (skipped := due - {stamp}) and self._has_begun and self._false_alarms < _MAX_FALSE_ALARMS:
            self._decode_strictly(min(skipped))
            self._false_alarms += 1
        self._has_begun = True

    def _decode_strictly(self, stamp: float) -> None:
        with open_video(self._place) as container:
            stream = video_stream(container)
            stream.codec_context.options = {"err_detect": "explode"}
            with suppress(av.FFmpegError):  # it then takes longer, but comes to the same
                container.seek(int(stamp), stream=stream)
            has_key_frame = False  # until then, an error may come from the seek
            for packet in container.demux(stream):
                is_wanted = packet.pts == stamp
                with suppress(*([] if is_wanted and (has_key_frame or packet.is_keyframe) else [av.FFmpegError])):
                    stream.decode(packet)
                    has_key_frame |= packet.is_keyframe
                if is_wanted or (packet.dts or 0) > stamp:
                    return
