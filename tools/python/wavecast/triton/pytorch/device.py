"""Makes the simulated GPU torch's device "cuda": its memory, its streams and a kernel for each operator."""

from __future__ import annotations

import ctypes
import functools
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import torch

from wavecast import _arrays
from wavecast.triton import activation, blocks, contents, deferred
from wavecast.triton.pytorch import arriving, composites, insides, native, operators, tensors

# Views, and others that look at no element. The CPU's kernels for them serve any device.
_TOUCHES_NOTHING = re.compile(r"-> Tensor\(\w\)|^aten::(is_set_to\(|set_\.)")
_NATIVE = ("aten::empty.memory_format", "aten::empty_strided")
# torch builds these from others, in a way that needs a real GPU or takes many steps for what is one kernel there.
_COMPOSED = re.compile(
    r"aten::(copy_|ldexp(\.out|\.Tensor)?|ldexp_|convolution|convolution_backward|_foreach_\w+(\.(?!\w*out$)\w+)?)$"
)


@functools.cache
def _operator(name: Any) -> operators.Operator:
    if not isinstance(name, str):
        return operators.Operator(name)
    packet, _, overload = name.removeprefix("aten::").partition(".")
    return operators.Operator(getattr(getattr(torch.ops.aten, packet), overload or "default"))


@insides.unseen
def _run(name: Any, /, *args: Any, **kwargs: Any) -> Any:
    return operators.run(_operator(name), args, kwargs)


@insides.unseen
def _resize(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    with insides.OnHost():
        old = blocks.block_at(tensor.untyped_storage().data_ptr())
        deferred.run_before([old], [old])
        torch.ops.aten.resize_.default.redispatch(insides.CPU_KEYS, tensor, *args, **kwargs)
        if (new := blocks.block_at(tensor.untyped_storage().data_ptr())) not in (old, None) and blocks.follows_contents:
            contents.mark_grown(old, new)
    return tensor


@insides.unseen
def _copy_from(source: Any, target: Any, non_blocking: bool = False) -> Any:
    return _run("aten::copy_", target, source, non_blocking)


@insides.unseen
def _empty_out(tensor: Any) -> Any:
    return tensor.set_(tensor.new_empty(0))


@insides.unseen
def _record_stream(tensor: Any, stream: Any) -> None:
    _note_stream(tensor.untyped_storage().data_ptr(), stream.stream_id)


def _note_stream(address: int, handle: int) -> None:
    if block := blocks.block_at(address):
        block.recorded_streams.add(handle)


_SPECIAL: dict[str, Callable[..., Any]] = {
    "aten::resize_": _resize,
    "aten::_copy_from": _copy_from,
    "aten::set_": _empty_out,
    **{
        f"aten::_use_{library}_ctc_loss{overload}": insides.constant(False)
        for library in ("cudnn", "miopen")
        for overload in ("", ".Tensor")
    },
    "aten::record_stream": _record_stream,
    **composites.KERNELS,
}


def _answer(request: str, device: int, first: int, second: int) -> float | None:
    streams = activation.current().streams
    match request:
        case "record":
            streams.events[second] = streams.record(streams.get(device, first))
        case "wait" if second in streams.events:
            streams.wait(streams.get(device, first), streams.events[second])
        case "synchronize":
            streams.synchronize(device)
        case "synchronize_stream":
            streams.synchronize_stream(streams.get(device, first))
        case "synchronize_event" if first in streams.events:
            streams.synchronize_event(streams.events[first])
        case "is_capturing":
            return streams.get(device, first).capture is not None
        case "record_stream":
            _note_stream(second, first)
        case "elapsed":
            return activation.current().milliseconds_between(streams.events[first], streams.events[second])
    return None


@insides.unseen
def _call_back(request: bytes, device: int, first: int, second: int, error: int) -> float:
    try:
        with deferred.lock:
            return float(_answer(request.decode(), device, first, second) or 0) if activation.is_active() else 0
    except BaseException as cause:  # nothing can be raised through C
        message = (str(cause) or type(cause).__name__).encode()[: native.LONGEST_ERROR - 1]
        ctypes.memmove(error, message, len(message))
        return math.nan


_CALLBACK = native.Callback(_call_back)
_libraries: list[Any] = []


def _install() -> None:
    library = native.loaded()
    library.install(_CALLBACK)
    _arrays.simulated_memories.append(blocks.block_at)
    _libraries.extend([aten := torch.library.Library("aten", "IMPL"), others := torch.library.Library("_", "IMPL")])
    others.fallback(_run, "CUDA")
    names = {*insides.operators_with_kernel("CPU"), *insides.operators_with_kernel("CUDA")}
    names.update(("aten::_copy_from", "aten::record_stream", *composites.KERNELS))
    names.update(filter(_COMPOSED.match, insides.operators_with_kernel("CompositeExplicitAutograd")))
    for name in sorted(names.difference(_NATIVE)):
        if _TOUCHES_NOTHING.search(insides.schema_text(name)):
            library.use_cpu_kernel(*(part.encode() for part in name.partition(".")[::2]))
        else:
            aten.impl(name, _SPECIAL.get(name) or functools.partial(_run, name), "CUDA")
    # Sparse tensors stay on the CPU, and mix with any.
    for key in ("SparseCUDA", "SparseCsrCUDA"):
        others.fallback(_run, key)
        for name in insides.operators_with_kernel(key):
            aten.impl(name, functools.partial(_run, name), key)
    for name, kernel in composites.KERNELS.items():
        aten.impl(name, kernel, "AutogradCUDA")
    insides.allow_overrides(aten)


def _uninstall() -> None:
    while _libraries:
        insides.remove(_libraries.pop())
    _arrays.simulated_memories.remove(blocks.block_at)
    native.loaded().uninstall()


def install(patches: activation.Patches) -> None:
    """With no real GPU the device stays, for tensors that only torch's C++ holds."""
    if not _libraries:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            _install()
        if activation.has_real_gpu():
            patches.on_undo(_uninstall)
    patches.on_undo(tensors.move_all_to_host)
    patches.on_switch(arriving.forget_all)
    patches.on_undo(arriving.forget_all)
    # A backward pass on the caller's thread can be interrupted, and has the user's line on its stack.
    patches.enter(torch.autograd.set_multithreading_enabled(False))
    tensors.install(patches)
