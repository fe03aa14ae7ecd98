"""`do_bench` and the autotuner's stopwatch, answered with predicted time."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import triton.testing
from triton.runtime.autotuner import Autotuner

from wavecast.triton import activation
from wavecast.triton.progress import tell_once


def _milliseconds(function: Callable[[], object]) -> float:
    with activation.current().measuring("do_bench gives") as microseconds:
        function()
    if not microseconds:
        tell_once("do_bench gives NaN for a function that launches nothing")
    return microseconds[0] / 1000 if microseconds else math.nan


def _summary(milliseconds: float, quantiles: Sequence[float] | None, return_mode: str) -> float | list[float]:
    if quantiles is not None and len(quantiles) != 1:
        return [milliseconds] * len(quantiles)
    return [milliseconds] if quantiles is None and return_mode == "all" else milliseconds


def do_bench(
    fn: Callable[[], object],
    *repeats: object,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    **repetition: object,
) -> float | list[float]:
    """Stands in for each of Triton's `do_bench` functions. A prediction needs one call, so repeats mean nothing."""
    # The functions differ in how many numbers come before the parameters that they share.
    rest = list(repeats)
    while rest and isinstance(rest[0], (int, float)):
        del rest[0]
    shared: list[Any] = [*rest, *[grad_to_none, quantiles, return_mode][len(rest) :]]
    grad_to_none, quantiles, return_mode = shared
    for tensor in grad_to_none or []:
        tensor.grad = None
    caller = sys._getframe(2).f_globals.get("__name__")
    if caller == "triton.runtime.autotuner":
        return time_configuration(fn, quantiles)
    return _summary(_milliseconds(fn), quantiles, return_mode)


def time_configuration(
    kernel_call: Callable[[], object], quantiles: Sequence[float] | None = None, **repetition: object
) -> float | list[float]:
    return _summary(activation.current().tuning_time(kernel_call, "autotune"), quantiles, "mean")


def _redirected(*args: object, **kwargs: object) -> Any:
    """Its code runs with the globals of triton.testing."""
    return globals()["_predicting_do_bench"](*args, **kwargs)


def _tune_each_machine_apart(patches: activation.Patches) -> None:
    """An autotuner remembers its winners whatever the device, in memory and on disk."""
    run_plainly = Autotuner.run

    def run(tuner: Any, *args: object, **kwargs: object) -> Any:
        options = activation.current().options
        winners = vars(tuner).setdefault("_simulated_winners", {}).setdefault(options.machine, {})
        if tuner.cache is not winners:
            patches.set(tuner, "cache", winners)
        return run_plainly(tuner, *args, **kwargs)

    def tune_afresh(tuner: object, key: object, configurations: object, tune: Callable[[], None]) -> bool:
        tune()
        return False

    patches.set(Autotuner, "run", run)
    patches.set(Autotuner, "check_disk_cache", tune_afresh)


def install(patches: activation.Patches) -> None:
    _tune_each_machine_apart(patches)
    patches.set(triton.testing, "_predicting_do_bench", do_bench)
    # The program may have imported the functions by name already, so their code is exchanged.
    for name, function in vars(triton.testing).items():
        if name.startswith("do_bench"):
            patches.on_undo(functools.partial(setattr, function, "__code__", function.__code__))
            function.__code__ = _redirected.__code__
