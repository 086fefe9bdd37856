"""Reads the format of `torch.save` before torch 1.6, in which MMDetection publishes its models.

torch now reads it only by running whatever code it holds. The file is five pickles: a magic number, a version, a
description of the system, the content, and the keys of the content's storages. Then come the storages, each as its
length and its little-endian numbers.
"""

import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, BinaryIO

import torch

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


class Inert:
    """Stands in for whatever else a training run saved beside the weights, such as its logs and schedules."""

    def __init__(self, *arguments: Any) -> None: ...

    def __setstate__(self, state: Any) -> None: ...

    def __setitem__(self, key: Any, value: Any) -> None: ...

    def extend(self, items: Any) -> None: ...


@dataclass
class _Place:
    """Where a tensor lies in a storage. The pickle is never handed a real tensor, whose methods it could call."""

    storage_key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *fields: _Place(*fields[:4])
            case "torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name.removesuffix("Storage") in _DTYPES:
                return _DTYPES[name.removesuffix("Storage")]
        return Inert

    def persistent_load(self, reference: Any) -> Any:
        match reference:
            case "storage", torch.dtype() as dtype, key, _device, _length, None:
                self.dtypes[key] = dtype
                return key
            case "module", *_:
                return Inert
        raise pickle.UnpicklingError("it holds complex or quantised numbers, or dates from before torch 1.0")


def read_old_format(file: BinaryIO) -> Any:
    """The content. Its tensors are restored in the dictionary at its top, and in the dictionaries directly in that."""
    if _Unpickler(file).load() != _MAGIC_NUMBER:
        raise pickle.UnpicklingError("it was not written by torch.save")
    for _header in ("version", "system"):
        _Unpickler(file).load()
    content = (unpickler := _Unpickler(file)).load()
    storages = {key: _read_storage(file, unpickler.dtypes[key]) for key in _Unpickler(file).load()}
    for group in (content, *content.values()) if isinstance(content, dict) else ():
        for name, place in list(group.items()) if isinstance(group, dict) else ():
            if isinstance(place, _Place):  # torch checks that it lies within the storage
                group[name] = storages[place.storage_key].as_strided(place.shape, place.strides, place.offset)
    return content


def _read_storage(file: BinaryIO, dtype: torch.dtype) -> torch.Tensor:
    size_bytes = int.from_bytes(head := file.read(8), "little") * dtype.itemsize
    if len(head) < 8 or len(data := bytearray(file.read(size_bytes))) < size_bytes:
        raise EOFError("it is cut short")
    return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
