"""A launch described in Python, in place of a launch file."""

from __future__ import annotations

import os
import pathlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from wavecast import _core
from wavecast._arrays import dtype_name, view_of
from wavecast._bound import BoundLaunch, Buffer, Dim3, Pointer, Scalar, dim3
from wavecast._options import Path, Values, assignments, listed, texts_of
from wavecast._saving import save_launch
from wavecast.errors import InputError

Size = int | str


@dataclass(frozen=True)
class Shape:
    """Stands for an array without allocating it, which is all that `predict` needs."""

    dtype: str
    shape: Sequence[int]


@dataclass(frozen=True)
class Launch:
    """The fields are a launch file's keys.

    `args` is a list, or a dict that names them for reports. Each is a NumPy array, a CPU torch tensor, a `Shape`, a
    number, or None for a null pointer. A Python number takes the size that the kernel declares for it.
    A size may be an expression of `params`, `WAVE` and `CUS`, such as "cdiv(N, BLOCK)", so that it follows a sweep.
    """

    kernel: Path
    grid: Size | Sequence[Size]
    block: Size | Sequence[Size]
    args: Sequence[object] | Mapping[str, object] = ()
    arch: Path | None = None
    dynamic_lds: Size = 0
    cluster: Size | Sequence[Size] | None = None
    entry: str | None = None
    params: Values = field(default_factory=dict)
    flags: Sequence[str] = ()

    def save(self, folder: Path) -> pathlib.Path:
        """Writes a launch file with the compiled kernel and the arrays into a new folder, and returns its path."""
        return save_launch(bind(self), pathlib.Path(folder))


def save_with_source(launch: Launch, bound: BoundLaunch, folder: pathlib.Path) -> pathlib.Path:
    """As `Launch.save`, but the file names the source and keeps the expressions, so that its parameters can change."""
    flags = listed(launch.flags)
    keys = {
        "kernel": os.path.abspath(launch.kernel),
        "entry": launch.entry,
        "params": texts_of(launch.params),
        "flags": flags and [*flags, f"-working-directory={os.getcwd()}"],
        **{key: getattr(launch, key) for key in ("grid", "block", "cluster", "dynamic_lds")},
    }
    return save_launch(bound, folder, keys=keys)


def bind(
    launch: Launch, arch: Path | None = None, params: Values | None = None, settings: Values | None = None
) -> BoundLaunch:
    named = arch or launch.arch
    machine = _core.Arch.load(os.fspath(named), assignments(settings)) if named else None
    parameters = texts_of({**launch.params, **(params or {})})
    in_sizes = re.findall(r"\w+", str((launch.grid, launch.block, launch.cluster, launch.dynamic_lds)))
    kernel = _core.Kernel.load(launch.kernel, machine, launch.entry or "", parameters, listed(launch.flags), in_sizes)
    machine = machine or _core.Arch.load(kernel.target, assignments(settings))
    names = texts_of({"WAVE": machine.wave_size, "CUS": machine.compute_units}) | parameters

    def number(size: Size) -> int:
        return _core.evaluate(size, names) if isinstance(size, str) else size

    def numbers(given: Size | Sequence[Size], what: str) -> Dim3:
        return dim3(
            number(given) if isinstance(given, str) or not isinstance(given, Sequence) else [*map(number, given)], what
        )

    if (dynamic_lds := number(launch.dynamic_lds)) < 0:
        raise InputError(f"dynamic_lds cannot be {dynamic_lds}")
    cluster = numbers(launch.cluster or kernel.cluster or 1, "cluster")
    bound = BoundLaunch(
        machine, kernel, numbers(launch.grid, "grid"), numbers(launch.block, "block"), cluster, dynamic_lds
    )
    args = launch.args if isinstance(launch.args, Mapping) else {f"arg{i}": arg for i, arg in enumerate(launch.args)}
    # Where a struct is given as its members, positions no longer tell sizes.
    sizes = kernel.argument_sizes if len(kernel.argument_sizes) == len(args) else [4] * len(args)
    bound.bind([_argument(name, value, size) for (name, value), size in zip(args.items(), sizes, strict=True)])
    return bound


def _argument(name: str, value: object, size: int) -> Scalar | Pointer | Buffer:
    if value is None:
        return Scalar(name, "u64", 0)
    if isinstance(value, Shape):
        if any(extent < 0 for extent in value.shape) or np.prod(value.shape, dtype=float) > 2**42:
            raise InputError(f"'{name}' cannot have the shape {list(value.shape)}")
        return Buffer(name, dtype_name(value.dtype) or value.dtype, tuple(value.shape))
    if isinstance(value, np.generic) and (dtype := dtype_name(value.dtype)):
        return Scalar(name, dtype, int.from_bytes(value.tobytes(), "little"))
    bits = 8 * size if size in (1, 2, 4, 8) else 32
    if isinstance(value, int):
        if not -(2 ** (bits - 1)) <= value < 2**bits:
            raise InputError(f"'{name}' is {value}, which does not fit the {bits} bits that the kernel takes")
        return Scalar(name, f"{'i' if value < 0 else 'u'}{bits}", value % 2**bits)
    if isinstance(value, float):
        dtype = "f64" if bits == 64 else "f32"
        return Scalar(name, dtype, _core.encode(dtype, value))
    if view := view_of(value, name):
        return Pointer(name, view)
    raise InputError(f"'{name}' is a {type(value).__name__}; an argument is an array, a Shape, a number or None")
