"""Stand-ins for network cameras, on loopback: MediaMTX for RTSP, and a small HTTP server."""

import base64
import json
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from itertools import count
from pathlib import Path
from subprocess import DEVNULL
from threading import Event, Thread
from urllib.parse import quote

import av
from PIL import Image

from operation.footage import add_video, is_listening, running, scene, wait_until

PASSWORD = "hunter2@#"
LOGIN = f"admin:{quote(PASSWORD)}"
FPS = 25


@contextmanager
def rtsp_camera(mediamtx, port):
    """Films the walkers at `/door`. Frame t is stamped t / FPS, however late it is sent."""
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
        "authInternalUsers": [
            {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            {"user": "any", "permissions": [{"action": "publish"}]},
        ],
        "paths": {"door": {}},
    }
    Path("mediamtx.yml").write_text(json.dumps(settings))
    with running(mediamtx, "mediamtx.yml", stdout=DEVNULL) as server:
        wait_until(lambda: is_listening(port), server)
        stop = Event()
        with av.open(f"rtsp://127.0.0.1:{port}/door", "w", "rtsp", {"rtsp_transport": "tcp"}) as container:
            stream = add_video(container, fps=FPS, tune="zerolatency", g="5")
            container.start_encoding()
            camera = Thread(target=_film, args=(container, stream, stop))
            camera.start()
            try:
                yield
            finally:
                stop.set()
                camera.join()


def _film(container, stream, stop):
    for t in count():
        picture = av.VideoFrame.from_ndarray(scene(t), format="rgb24")
        picture.pts, picture.time_base = t, Fraction(1, FPS)
        container.mux(stream.encode(picture))
        if stop.wait(1 / FPS):
            return


class _Camera(BaseHTTPRequestHandler):
    """Serves Motion JPEG at `/door`, and the working folder's files by their names."""

    def do_GET(self):
        with suppress(ConnectionError):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
                self._answer(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
            elif self.path.startswith("/door"):
                self._answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                self._film()
            else:
                content = Path(self.path[1:]).read_bytes()
                self._answer(200, {"Content-Length": len(content)})
                self.wfile.write(content)

    def _answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _film(self):
        for t in count():
            Image.fromarray(scene(t)).save(buffer := BytesIO(), "jpeg", quality=95)
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % buffer.tell()
            self.wfile.write(head + buffer.getvalue() + b"\r\n")
            if self.server.stop.wait(1 / FPS):
                return

    def log_message(self, *_):
        """The request line would put a password on standard error, where the tests look for one."""


@contextmanager
def http_camera():
    """Yields its host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Camera) as server:
        server.stop = Event()
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.stop.set()
            server.shutdown()
