"""A launch described in Python, in place of a launch file."""

from __future__ import annotations

import pathlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from wavecast import _core
from wavecast._arrays import dtype_name, view_of
from wavecast._bound import BoundLaunch, Buffer, Pointer, Scalar, dim3
from wavecast._command import Path, Values, assignments
from wavecast._saving import save_launch
from wavecast.errors import InputError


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
    """

    kernel: Path
    grid: int | Sequence[int]
    block: int | Sequence[int]
    args: Sequence[object] | Mapping[str, object] = ()
    arch: Path | None = None
    dynamic_lds: int = 0
    cluster: int | Sequence[int] | None = None
    entry: str | None = None
    params: Values = field(default_factory=dict)
    flags: Sequence[str] = ()

    def save(self, folder: Path) -> pathlib.Path:
        """Writes a launch file with the compiled kernel and the arrays into a new folder, and returns its path."""
        return save_launch(bind(self), pathlib.Path(folder))


def bind(
    launch: Launch, arch: Path | None = None, params: Values | None = None, settings: Values | None = None
) -> BoundLaunch:
    named = arch or launch.arch
    machine = _core.Arch.load(str(named), assignments(settings)) if named else None
    macros = dict(word.split("=", 1) for word in assignments({**launch.params, **(params or {})}))
    kernel = _core.Kernel.load(launch.kernel, machine, launch.entry or "", macros, list(launch.flags))
    if launch.dynamic_lds < 0:
        raise InputError(f"dynamic_lds cannot be {launch.dynamic_lds}")
    cluster = launch.cluster or [max(size, 1) for size in kernel.cluster or [1]]
    bound = BoundLaunch(
        machine or _core.Arch.load(kernel.target, assignments(settings)),
        kernel,
        dim3(launch.grid, "grid"),
        dim3(launch.block, "block"),
        dim3(cluster, "cluster"),
        launch.dynamic_lds,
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
