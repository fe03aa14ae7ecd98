"""Has torch.utils.cpp_extension build for the simulated GPU, in any build of torch."""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from wavecast import _core
from wavecast.errors import InputError
from wavecast.triton import activation
from wavecast.triton.extensions import runtime, toolchain
from wavecast.triton.pytorch import insides, native


def _hipify_headers() -> bytes:
    from torch.utils.hipify import hipify_python

    with (
        _core.TemporaryFolder() as folder,
        contextlib.redirect_stdout(told := io.StringIO()),
        contextlib.redirect_stderr(told),
    ):
        for part in ("ATen/cuda", "ATen/native/cuda", "c10/cuda", "THC", "torch/headeronly/cuda"):
            if (theirs := native.include_folder() / part).is_dir():
                shutil.copytree(theirs, folder / part)
        sources = [str(path) for path in folder.rglob("*") if path.is_file()]
        results = hipify_python.hipify(
            str(folder), output_directory=str(folder), extra_files=sources, is_pytorch_extension=True
        )
        headers = {}
        for source in sources:
            made = Path(getattr(results.get(source), "hipified_path", None) or source)
            # Other headers include these by their first names.
            for name in [made, Path(source)] if "/torch/headeronly/" in source else [made]:
                headers[str(name.relative_to(folder))] = made.read_text("utf-8")
        return json.dumps(headers).encode()


@cache
def _hipified_headers() -> Path:
    """Many, such as ATen/hip/Atomic.cuh, need no library. A torch for ROCm has them already, and makes them so too."""
    key = f"{torch.__version__} {torch.version.git_version} {native.include_folder()} {Path(__file__).read_text()}"
    return _core.unpacked(
        {name: text.encode() for name, text in json.loads(_core.cached(key, _hipify_headers)).items()}
    )


def _adapt(patches: activation.Patches, builder: ModuleType) -> None:
    plain_paths = builder.include_paths

    def include_paths(device_type: Any = "cpu", *args: Any, **kwargs: Any) -> list[str]:
        if device_type != "cuda":
            return list(plain_paths(device_type, *args, **kwargs))
        if toolchain.obstacle:
            raise InputError(f"cannot build a HIP extension: {toolchain.obstacle}")
        ours = os.path.join(builder.ROCM_HOME, "lib/wavecast/include")
        return [ours, str(_hipified_headers()), *plain_paths(device_type, *args, **kwargs)]

    def choose_folder() -> None:
        home = os.environ.get("ROCM_HOME", "")
        vars(builder).update(ROCM_HOME=home, HIP_HOME=os.path.join(home, "hip"))

    # Imported during a simulation, it has taken ours for the machine's.
    if str(builder.ROCM_HOME) == os.environ.get("ROCM_HOME") and not toolchain.obstacle:
        vars(builder).update(ROCM_HOME=None, HIP_HOME=None, IS_HIP_EXTENSION=False)
    version = tuple(map(int, torch.version.hip.split(".")[:2]))
    settings = {"IS_HIP_EXTENSION": True, "ROCM_VERSION": version, "HIP_VERSION": version, "CUDA_HOME": None}
    for name, value in (settings | {"ROCM_HOME": None, "HIP_HOME": None, "include_paths": include_paths}).items():
        patches.set(builder, name, value)
    patches.on_switch(choose_folder)
    insides.build_extensions_apart(patches, builder, lambda: f"wavecast-{activation.current().arch.target}")


def install(patches: activation.Patches) -> None:
    patches.when_imported("torch.utils.cpp_extension", lambda builder: _adapt(patches, builder))
    if not activation.has_real_gpu():
        runtime.answer_to_rocms_name()
