"""Messages between the two processes: a line of JSON, then the bytes of each array in it. Nothing is pickled."""

import json
import math
from typing import IO, Any

_MARK = b"mots-message "  # what precedes it, such as the greeting of a script that starts Python, is passed over
_ARRAY = "mots-array"


def send(stream: IO[bytes], message: dict[str, Any]) -> None:
    arrays = []

    def described(array: Any) -> dict[str, Any]:
        if not hasattr(array, "dtype"):
            raise TypeError(f"A {type(array).__name__} cannot be sent to another process.")
        arrays.append(array)
        return {_ARRAY: [array.dtype.str, array.shape]}

    stream.write(b"\n" + _MARK + json.dumps(message, default=described).encode() + b"\n")
    for array in arrays:
        stream.write(array.ravel().view("u1").data)
    stream.flush()


def receive(stream: IO[bytes]) -> dict[str, Any]:
    """Raises `EOFError` if the other process is gone."""

    def filled(fields: dict[str, Any]) -> Any:
        if _ARRAY not in fields:
            return fields
        import numpy as np  # only now, so that an environment without it can still say what it lacks

        dtype, shape = fields[_ARRAY]
        data = np.empty(math.prod(shape) * np.dtype(dtype).itemsize, np.uint8)
        if stream.readinto(data.data) != len(data):  # type: ignore[attr-defined]
            raise EOFError
        return data.view(dtype).reshape(shape)

    for line in stream:
        if line.startswith(_MARK) and line.endswith(b"\n"):
            return json.loads(line.removeprefix(_MARK), object_hook=filled)
    raise EOFError
