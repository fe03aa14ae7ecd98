"""Questions that need no launch."""

from __future__ import annotations

from collections.abc import Sequence

from wavecast._command import call
from wavecast._gluon import spell_layout
from wavecast._options import Path, Values, assignments
from wavecast.results import Inspection, Layout, Occupancy


def inspect(
    kernel: Path,
    *,
    arch: Path | None = None,
    params: Values | None = None,
    settings: Values | None = None,
    entry: str | None = None,
    threads: int | None = None,
    lds: int | None = None,
    listing: bool = False,
) -> Inspection:
    """Registers, spills, LDS, occupancy and instruction mix of a kernel's file, a launch file or a library kernel."""
    given = {"entry": entry, "threads": threads, "lds": lds, "listing": listing}
    return Inspection(
        *call("inspect", kernel, arch=arch, define=assignments(params), set=assignments(settings), **given)
    )


def occupancy(
    arch: Path,
    *,
    threads: int = 256,
    vgprs: int = 0,
    agprs: int = 0,
    sgprs: int = 0,
    lds: int = 0,
    settings: Values | None = None,
) -> Occupancy:
    """How many waves and workgroups fit a compute unit."""
    needs = {"threads": threads, "vgprs": vgprs, "agprs": agprs, "sgprs": sgprs, "lds": lds}
    return Occupancy(*call("occupancy", arch=arch, set=assignments(settings), **needs))


def layout(
    expression: object,
    shape: Sequence[int],
    *,
    arch: Path | None = None,
    shared: object = None,
    writer: object = None,
    to: object = None,
    dtype: str | None = None,
    settings: Values | None = None,
    **options: object,
) -> Layout:
    """The linear form of a layout, with `shared` its bank conflicts, and with `to` what a conversion takes.

    A layout is a Gluon layout object or its spelling. `options` are the command's others, such as `suggest=True`.
    """
    return Layout(
        *call(
            "layout",
            spell_layout(expression),
            shape="x".join(map(str, shape)),
            arch=arch,
            shared=None if shared is None else spell_layout(shared),
            writer=None if writer is None else spell_layout(writer),
            second_operand=None if to is None else spell_layout(to),
            dtype=dtype,
            set=assignments(settings),
            **options,
        )
    )
