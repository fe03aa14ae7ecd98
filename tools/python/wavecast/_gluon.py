"""Spells Gluon's layout objects as the calls that would make them."""

from __future__ import annotations

import dataclasses

from wavecast.errors import InputError


def spell_layout(layout: object) -> str:
    if isinstance(layout, str):
        return layout
    layout = getattr(layout, "value", layout)
    if not dataclasses.is_dataclass(layout) or isinstance(layout, type):
        raise InputError(f"a layout is a Gluon layout or its spelling, not {type(layout).__name__}")
    values = ((field.name, getattr(layout, field.name)) for field in dataclasses.fields(layout) if field.init)
    # What is left at its default may be a parameter that only newer versions of Gluon have.
    given = (
        f"{name}={_spell(value)}" for name, value in values if value is not None and (value != [] or "bases" in name)
    )
    return f"{type(layout).__name__}({', '.join(given)})"


def _spell(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_spell, value))}]"
    return spell_layout(value) if dataclasses.is_dataclass(value) else str(value)
