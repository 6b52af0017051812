"""What a saved network does to its inputs before the first layer, and undoes after the last."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.matlab.signal import Keep, Rescale, Signal, positions, require_small
from shallownet.functions import Activation, Encode, Function, SideBySide


class Struct:
    """A MATLAB struct as SciPy reads it. Whole numbers arrive in the smallest type that fits."""

    def __init__(self, value: Any) -> None:
        if not getattr(value, "dtype", np.dtype(float)).names or value.size != 1:
            raise InputError("a part of the network is not the struct that MATLAB saves there")
        self._fields = value.flat[0]

    def __contains__(self, name: str) -> bool:
        return name in self._fields.dtype.names

    def cells(self, name: str) -> Array:
        if name not in self:
            raise InputError(f"the network lacks the field {name}")
        return np.asarray(self._fields[name])

    def records(self, name: str) -> list["Struct"]:
        return [Struct(each) for each in self.cells(name).flat]

    def numbers(self, name: str) -> Array:
        return self.cells(name).astype(float)

    def column(self, name: str) -> Array:
        return self.numbers(name).ravel()

    def matrix(self, name: str, i: int, j: int) -> Array:
        cell = self.cells(name).reshape(-1, 1 if name == "b" else self.cells(name).shape[1])[i, j]
        return np.asarray(cell.toarray() if hasattr(cell, "toarray") else cell, dtype=float)

    def count(self, name: str) -> int:
        require_small(count := int(self.numbers(name).item()))
        return count

    def text(self, name: str) -> str:
        return "".join(self.cells(name).flat)


def processed(signal: Signal, port: Struct) -> Signal:
    for name, settings in _steps(port):
        if name in ("mapminmax", "mapstd"):
            signal = signal.then(_scaling(name, settings))
        elif name in ("removeconstantrows", "removerows"):
            kept = "keep_ind" if name == "removerows" and "keep_ind" in settings else "keep"
            signal = signal.then(Keep(positions(settings.numbers(kept))))
        elif name == "processpca":
            signal = signal.weighted(settings.numbers("transform"))
        elif name == "fixunknowns":
            signal = _with_flags(signal, settings)
        else:
            raise InputError(f"the input processing function {name} is not supported")
    return signal


def restored(signal: Signal, port: Struct) -> Signal:
    for name, settings in reversed(list(_steps(port))):
        if name in ("mapminmax", "mapstd"):
            signal = signal.then(_scaling(name, settings).inverse())
        elif name == "removeconstantrows":
            constants = np.zeros(settings.count("xrows"))
            values = settings.column("value" if "value" in settings else "constants")
            constants[positions(settings.numbers("remove"))] = values
            signal = signal.placed(positions(settings.numbers("keep")), constants)
        elif name == "processpca":
            signal = signal.weighted(settings.numbers("inverseTransform"))
        else:
            raise InputError(f"the output processing function {name} is not supported")
    return signal


def _steps(port: Struct) -> Iterator[tuple[str, Struct]]:
    """Those that change something. Networks from before 2007 have none."""
    if "processFcns" not in port or not port.count("size"):
        return
    for name, settings in zip(
        port.cells("processFcns").flat, port.records("processSettings"), strict=True
    ):
        if "no_change" not in settings or not settings.count("no_change"):
            yield "".join(name), settings


def _scaling(name: str, settings: Struct) -> Rescale:
    """Older versions keep the statistics, and not the gain that follows from them."""
    column = settings.column
    base = column("ymin" if name == "mapminmax" else "ymean")
    if "gain" in settings:
        return Rescale(column("xoffset"), column("gain"), base)
    if name == "mapminmax":
        center, spread, wanted = (
            column("xmin"),
            column("xmax") - column("xmin"),
            column("ymax") - base,
        )
    else:
        center, spread, wanted = column("xmean"), column("xstd"), column("ystd")
    if not spread.all():
        raise InputError(
            f"an old {name} on a constant row is not supported. Load the network in a recent "
            "MATLAB, and save it again"
        )
    return Rescale(center, wanted / spread, base)


def _with_flags(signal: Signal, settings: Struct) -> Signal:
    """fixunknowns: a gap takes its row's mean, and below each row that had gaps in training
    comes a flag, which is 1 where the value is known."""
    means, unknown = settings.column("xmeans"), positions(settings.numbers("unknown"))
    d = len(means)
    filled = Function(d, (Encode(means, np.zeros(d)),))
    both = SideBySide((filled, Function(d, (Activation("missing"),))))
    rows = np.insert(np.arange(d), unknown + 1, d + unknown)
    is_flag = (rows >= d).astype(float)
    return signal.then(both, Keep(rows), Rescale(gain=1 - 2 * is_flag, offset=is_flag))
