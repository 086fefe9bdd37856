"""Stated limits on input, set well above what real footage needs."""

from mots.errors import MotsError

MAX_FRAME_PIXELS = 8192 * 8192
MAX_OBJECTS_PER_FRAME = 2000
MAX_FRAME_INDEX = 10_000_000  # almost four days at 30 fps


def check_frame_size(height: int, width: int, origin: object = None) -> None:
    if height < 1 or width < 1 or height * width > MAX_FRAME_PIXELS:
        frame = f"A frame of {width}x{height} pixels" + (f" in {origin}" if origin else "")
        raise MotsError(f"{frame} is outside the limit of 1 to 8192x8192 pixels.")


def check_object_count(count: int) -> None:
    if count > MAX_OBJECTS_PER_FRAME:
        raise MotsError(f"{count} objects in one frame is over the limit of {MAX_OBJECTS_PER_FRAME}.")
