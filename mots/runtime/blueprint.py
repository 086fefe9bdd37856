"""How to build a network, in a form that can be named and cached without building it."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from mots.runtime.hub import model_folder


@dataclass(frozen=True)
class Blueprint:
    builder: str
    """`module:name` of a torch module class, built as `name(folder, *arguments)`. Its `inputs()` lists what its
    `forward` takes, as `inputs.Input`s, and `forward` returns a tuple. The first axis of each is the batch."""
    model: str
    """A name on the hub, or a folder. It is fetched only when the network is first used."""
    arguments: tuple[Any, ...] = ()
    per_frame: bool = False
    """Its inputs are whole frames: one shape lasts a whole video, so it pays to compile for that shape."""
    full_precision: bool = False
    int8_layers: Literal["convolutions", "transformer"] | None = None
    """For a network whose one input is frames: its kind, if it keeps its accuracy in int8."""

    @property
    def name(self) -> str:
        return self.builder.partition(":")[2]

    @property
    def title(self) -> str:
        return f"{self.model} ({' '.join(map(str, (self.name, *self.arguments)))})"

    def build(self) -> Any:
        module = getattr(import_module(self.builder.partition(":")[0]), self.name)
        return module(model_folder(self.model), *self.arguments).eval().requires_grad_(False)

    def fingerprint(self) -> str:
        """Changes whenever the built network could: with its code, its weights or the libraries under it."""
        spec = find_spec(self.builder.partition(":")[0])
        assert spec and spec.origin
        folder = model_folder(self.model)
        stats = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
        facts = (
            self.builder,
            self.arguments,
            str(folder.resolve()),
            [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats],
            [version(package) for package in ("mots", "torch", "transformers", "timm", "openvino")],
        )
        shared = [Path(__file__).with_name(name) for name in ("layers.py", "inputs.py", "converting.py")]
        code = b"".join(path.read_bytes() for path in (Path(spec.origin), *shared))
        return hashlib.sha256(repr(facts).encode() + code).hexdigest()[:20]
