"""Carries a video's sound into its overlay. It becomes AAC, the one codec that every player takes in an MP4."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from mots.io.decoding import open_video
from mots.io.recording import pictures

_RATE = 48_000
_SLACK_SAMPLES = _RATE // 25  # stamps are rounded, so a gap or an overlap this short is none
_BITS_PER_CHANNEL_SECOND = 80_000


class Sound:
    """Adds its stream to `output`, if the video has sound. Time 0 is the video's first picture."""

    def __init__(self, path: Path, output: av.container.OutputContainer) -> None:
        self._output, self._input = output, open_video(path)
        self._written_samples = 0
        self._stream: av.AudioStream | None = None
        track = self._input.streams.best("audio")
        if isinstance(track, av.AudioStream) and track.codec_context:
            self._channels = 1 if track.codec_context.channels == 1 else 2
            self._layout = "mono" if self._channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout=self._layout)
            self._stream.codec_context.bit_rate = _BITS_PER_CHANNEL_SECOND * self._channels
            self._pieces = self._timed_pieces(track, _first_picture_seconds(path))
            self._next = next(self._pieces, None)

    def _timed_pieces(self, track: av.AudioStream, start_seconds: float) -> Iterator[tuple[int, np.ndarray]]:
        """Channels x samples, each with the sample at which it is due."""
        kind, due, end = None, 0, None
        for frame in _decoded(self._input, track):
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):  # as between programmes
                resampler = av.AudioResampler("fltp", self._layout, _RATE)
            if frame.time is not None:
                if end is not None and frame.time < end - 1:  # the clock starts anew where two recordings were joined
                    start_seconds -= end - frame.time
                end = frame.time + frame.samples / frame.sample_rate
                due = round((frame.time - start_seconds) * _RATE)
            with suppress(av.FFmpegError):
                for piece in resampler.resample(frame):
                    yield due, np.nan_to_num(piece.to_ndarray())
                    due += piece.samples

    def write_until(self, seconds: float) -> None:
        end = round(seconds * _RATE)
        while self._stream and self._next and (wanted := end - self._written_samples) > 0:
            due, samples = self._next
            gap = due - self._written_samples
            if self._written_samples and abs(gap) <= _SLACK_SAMPLES:
                gap = 0
            if gap > 0:
                part = np.zeros((self._channels, min(gap, wanted, _RATE)), np.float32)
            else:
                part, rest = samples[:, -gap:][:, :wanted], samples[:, wanted - gap :]
                self._next = (end, rest) if rest.size else next(self._pieces, None)
            if part.size:
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(part), "fltp", self._layout)
                frame.sample_rate, frame.time_base, frame.pts = _RATE, Fraction(1, _RATE), self._written_samples
                self._written_samples += frame.samples
                self._output.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._input:
            if self._stream and self._written_samples:
                self._output.mux(self._stream.encode(None))


def _decoded(container: av.container.InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Damaged sound becomes silence: it is no reason to lose the tracks."""
    with suppress(av.FFmpegError):
        for packet in container.demux(track):
            with suppress(av.FFmpegError):
                yield from track.decode(packet)


def _first_picture_seconds(path: Path) -> float:
    with open_video(path) as container:
        return next((picture.time or 0.0 for picture in pictures(container, path)), 0.0)
