"""Python imports this at start-up when its folder is on PYTHONPATH, which is how a program runs unchanged."""

import importlib.machinery
import importlib.util
import json
import os
import sys


def _run_the_hidden_one() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def _start(given: str) -> None:
    settings = json.loads(given)
    if settings["package"] not in sys.path:
        sys.path.append(settings["package"])
    try:
        from wavecast.triton.child import start
    except ImportError:
        return  # Another interpreter, which the program has started for some tool.
    start(settings["options"])


_run_the_hidden_one()
if _given := os.environ.get("WAVECAST_TRITON_OPTIONS"):
    _start(_given)
