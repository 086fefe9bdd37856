"""The window of `--show`."""

import subprocess
import sys

import cv2

from mots.errors import MotsError
from mots.overlay import Overlay
from mots.structures import Frame, FrameResult

_ESCAPE = 27
_LARGEST_START_SIZE = (720, 1280)


def check_screen() -> None:
    """Qt aborts the whole process where it finds no screen, so another process tries first."""
    trial = [sys.executable, "-P", "-c", "import cv2; cv2.namedWindow('mots')"]
    if subprocess.run(trial, capture_output=True).returncode:
        raise MotsError(
            "--show cannot open a window. It needs a screen, and opencv-python rather than its headless build."
        )


class Window:
    """Use it from the main thread. Closing it, q and Esc all act as Ctrl-C does."""

    def __init__(self, name: str) -> None:
        self._title, self._overlay = f"mots: {name}".encode(errors="replace").decode(), Overlay()
        self._is_open = False

    def show(self, result: FrameResult, frame: Frame) -> None:
        self.poll()  # before drawing, which would bring a closed window back
        if not self._is_open:
            height, width = frame.pixels.shape[:2]
            scale = min(1, _LARGEST_START_SIZE[0] / height, _LARGEST_START_SIZE[1] / width)
            cv2.namedWindow(self._title, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
            cv2.resizeWindow(self._title, round(width * scale), round(height * scale))
            self._is_open = True
        cv2.imshow(self._title, cv2.cvtColor(self._overlay.draw(frame.pixels, result), cv2.COLOR_RGB2BGR))
        self.poll()

    def poll(self) -> None:
        """Lets the window repaint, and hears its keys."""
        if self._is_open and (cv2.waitKey(1) in (ord("q"), _ESCAPE) or self._was_closed()):
            raise KeyboardInterrupt

    def _was_closed(self) -> bool:
        try:
            return cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) == 0  # -1 where the toolkit cannot tell
        except cv2.error:
            return True

    def close(self) -> None:
        cv2.destroyAllWindows()
