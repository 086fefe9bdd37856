"""Takes a stream of frames through a follower, handing it each prompt when its frame comes."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from mots import plugins
from mots.appearance.embedder import Embedder
from mots.config import Config
from mots.errors import MotsError
from mots.following.prompts import Prompt, read_prompts
from mots.following.tracker import PromptTracker
from mots.structures import Frame, FrameResult
from mots.timing import Stopwatch
from mots.tracker import check_fps


def follow(
    frames: Iterable[Frame], fps: float, prompt: Any, config: Config, embedder: Embedder
) -> Iterator[tuple[Frame, FrameResult]]:
    """Each frame with the prompted objects in it. A mistake in the prompt or the options is raised by this call."""
    prompts = read_prompts(prompt)
    factory, model = plugins.find("follower", config.follower.name)
    options = config.follower.options | ({"model": model} if model else {})
    follower = plugins.build(factory, options, "follower.", runtime=embedder.runtime)
    tracker = PromptTracker(follower, embedder, check_fps(fps))
    return _results(iter(frames), prompts, tracker, embedder.runtime.stopwatch)


def _results(
    frames: Iterator[Frame], prompts: list[Prompt], tracker: PromptTracker, stopwatch: Stopwatch
) -> Iterator[tuple[Frame, FrameResult]]:
    waiting, size, count = deque(prompts), None, 0
    while True:
        with stopwatch.stage("read"):
            frame = next(frames, None)
        if frame is None:
            break
        if size is None:
            size = frame.pixels.shape[:2]
            waiting = deque(sorted((prompt.fitted(size) for prompt in prompts), key=lambda prompt: prompt.frame))
        elif frame.pixels.shape[:2] != size:
            raise MotsError(
                f"Frame {frame.index} is {frame.pixels.shape[1]}x{frame.pixels.shape[0]}, but the first was "
                f"{size[1]}x{size[0]}. A prompt can be followed only through frames of one size."
            )
        due = {}
        while waiting and waiting[0].frame <= frame.index:  # a live source may have dropped the very frame
            prompt = waiting.popleft()
            due[prompt.track_id] = prompt
        with stopwatch.stage("follow"):
            objects = tracker.step(frame.pixels, list(due.values()))
        count = frame.index + 1
        yield frame, FrameResult(frame.index, frame.time_seconds, size, objects)
    if waiting:
        raise MotsError(
            f"A prompt is for frame {waiting[0].frame}, but only {count} frames were read. Frames count from 0."
        )
