"""Takes a stream of frames through a follower, handing it each prompt when its frame comes."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from mots import plugins
from mots.appearance.embedder import Embedder
from mots.classes import select_classes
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
    prompts = _named(read_prompts(prompt), config.classes)
    factory, model = plugins.find("follower", config.follower.name)
    options = config.follower.options | ({"model": model} if model else {})
    follower = plugins.build(factory, options, "follower.", runtime=embedder.runtime)
    tracker = PromptTracker(follower, embedder, check_fps(fps))
    return _results(iter(frames), prompts, tracker, embedder.runtime.stopwatch)


def _named(prompts: list[Prompt], classes: list[str] | None) -> list[Prompt]:
    """In order of frames, each with a class. A benchmark's format sets `classes`, and would drop any other unseen."""
    wanted = sorted(select_classes(classes or (), None))
    names: dict[int | None, str] = {}
    named = []
    for prompt in sorted(prompts, key=lambda prompt: prompt.frame):
        name = prompt.class_name or names.get(prompt.track_id) or (wanted[0] if len(wanted) == 1 else "object")
        if wanted and name not in wanted:
            raise MotsError(
                f"The classes are limited to {', '.join(wanted)}, but prompt {prompt.track_id} is '{name}'. "
                f"Add class={wanted[0]} to it, or change --classes or --format."
            )
        names[prompt.track_id] = name
        named.append(replace(prompt, class_name=name))
    return named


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
            waiting = deque(prompt.fitted(size) for prompt in prompts)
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
