"""Calls a command of the command line inside this process."""

from __future__ import annotations

import json
import os
from typing import Any

from wavecast import _core
from wavecast._options import Path, text_of


def call(name: str, operand: Path | None = None, /, **options: object) -> tuple[dict[str, Any], str]:
    """Returns the JSON document and the text. An option is left out when None or False, and repeated when a list."""
    words = [name] if operand is None else [name, f"--operand={os.fspath(operand)}"]
    for key, value in options.items():
        option = "--" + key.replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words += [f"{option}={text_of(item)}" for item in (value if isinstance(value, list) else [value])]
    document, text = _core.command(words)
    return {"schema": _core.SCHEMA} | json.loads(document), text


VERSION: str = call("--version")[0]["version"]
