"""Find the networks among the variables of a .mat file."""

import io
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.io.matlab import MatlabOpaque, MatReadError, loadmat

from shallownet.errors import InputError, did_you_mean
from shallownet.tables.limits import check_unpacked

_FIELDS = {"IW", "LW", "b", "layers", "inputs", "outputs"}
_HEADER_BYTES, _COMPRESSED = 128, 15
_MOST_LISTED = 12


def is_mat_file(data: bytes) -> bool:
    return (
        data[_HEADER_BYTES - 2 : _HEADER_BYTES] in (b"IM", b"MI") and b"\0" in data[:_HEADER_BYTES]
    )


def holds_network(data: bytes) -> bool:
    found = (pair for key, value in _load(data).items() for pair in _walk(key, value))
    return any(not isinstance(value, str) for _, value in found)


def saved_network(data: bytes, name: str | None) -> tuple[str, Any]:
    """The name and the record of the only network in the file, or of the one with this name."""
    variables = [pair for key, value in _load(data).items() for pair in _walk(key, value)]
    found = {key: value for key, value in variables if not isinstance(value, str)}
    if not found:
        others = sorted({value for _, value in variables})
        raise InputError(
            f"it holds an object of class {', '.join(others)}, which is not supported. Only the "
            "class `network` is, which fitnet, patternnet, newrb and narxnet make"
            if others
            else "it holds no network. In MATLAB, run save('net.mat', 'net')"
        )
    if name is None and len(found) > 1:
        listed = [f"{key} ({_shape(found[key])})" for key in list(found)[:_MOST_LISTED]]
        raise InputError(
            f"it holds {len(found)} networks: {', '.join(listed)}"
            f"{', ...' * (len(found) > _MOST_LISTED)}. Choose one with --net (net= in Python)"
        )
    name = next(iter(found)) if name is None else name
    if name not in found:
        raise InputError(f"it holds no network named {name!r}. {did_you_mean(name, found)}")
    return name, found[name]


def _load(data: bytes) -> dict[str, Any]:
    try:
        check_unpacked(_unpacked_bytes(data), len(data))
        variables = loadmat(io.BytesIO(data))
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            "it is in MATLAB's format 7.3. In MATLAB, run save('net.mat', 'net', '-v7')"
        ) from error
    except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
        raise InputError(f"it is damaged or cut short ({error}). Save it again") from error
    return {key: value for key, value in variables.items() if not key.startswith("__")}


def _unpacked_bytes(data: bytes) -> int:
    """Each variable starts with its type and length. A compressed one has another tag inside."""
    word = np.dtype("<u4" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">u4")
    total, at = 0, _HEADER_BYTES
    while at + 8 <= len(data):
        kind, length = map(int, np.frombuffer(data, word, 2, at))
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(data[at + 8 : at + 8 + min(length, 4096)], 8)
            total += int(np.frombuffer(tag, word, 2)[1])
        at += 8 + length
    return total


def _walk(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Networks, also within structs and cells, and the class names of objects that are opaque."""
    if isinstance(value, MatlabOpaque):
        kind = value.flat[0][-2]  # SciPy's names for the fields vary, but the class is before last
        yield name, kind.decode(errors="replace") if isinstance(kind, bytes) else str(kind)
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        fields = value.dtype.names or ()
        for i, item in enumerate(value.ravel(order="F"), 1):
            own = name if value.size == 1 else f"{name}({i})"
            if not fields:
                yield from _walk(f"{name}{{{i}}}", item)
            elif set(fields) >= _FIELDS:
                yield own, item
            else:
                for field in fields:
                    yield from _walk(f"{own}.{field}", item[field])


def _shape(net: Any) -> str:
    inputs, layers = (
        [int(each["size"].item().item()) for each in net[key].flat] for key in ("inputs", "layers")
    )
    return "-".join(map(str, [sum(inputs), *layers]))
