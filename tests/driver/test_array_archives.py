""".npz, .safetensors and torch.save files, as NumPy, safetensors and PyTorch write them."""

import argparse
import collections
import io
import json
import os
import random
import shutil
import struct
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import yaml

from harness.cli import report
from harness.launches import LAUNCH, X, cap, edit, error_of, make_folder


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def as_read(folder, buffers, launch="launch.yaml"):
    """What wavecast saves of these buffers, each a `file` or a whole entry."""
    entries = [{"name": f"b{i}"} | ({"file": one} if isinstance(one, str) else one) for i, one in enumerate(buffers)]
    (folder / "launch.yaml").write_text(LAUNCH.replace("args:", f"buffers: {json.dumps(entries)}\nargs:"))
    shutil.rmtree(folder / "out", ignore_errors=True)
    report("run", launch, "--no-timing", "--save", "out", cwd=folder)
    return [np.load(folder / f"out/{entry['name']}.npy") for entry in entries]


def refusal(folder, contents, name=""):
    (folder / "data/x").write_bytes(contents)
    (folder / "launch.yaml").write_text(LAUNCH.replace("data/x.npy", f"data/x{name}"))
    error = error_of(folder, preexec_fn=cap)
    assert error.startswith("launch.yaml:11: data/x")
    return error


def written(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def torch_saved(torch, value, **options):
    return written(lambda stream: torch.save(value, stream, **options))


def repacked(archive, changes, method=zipfile.ZIP_STORED):
    """`changes` has a function of the contents for the end of a member's name."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(stream, "w", method) as new:
        for name in old.namelist():
            change = next((change for end, change in changes.items() if name.endswith(end)), bytes)
            new.writestr(name, change(old.read(name)))
    return stream.getvalue()


def assert_same_bits(torch, arrays, tensors):
    for got, want in zip(arrays, tensors, strict=True):
        flat = torch.empty(want.numel(), dtype=want.dtype).copy_(want.detach().reshape(-1))
        assert (got.shape, got.tobytes()) == (tuple(want.shape), flat.view(torch.uint8).numpy().tobytes())


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_of_every_type_and_order(folder, monkeypatch, save, zip64):
    generator = np.random.default_rng(0)
    arrays = {
        f"{code}/{form}:0": np.array(generator.integers(0, 120, shape), form[0] + code, order=form[1])
        for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?")
        for form, shape in (("<C", (3, 5)), (">F", (2, 3, 4)), ("<F", (2, 0)), (">C", ()))
    }
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    save(folder / "a.npz", **arrays)
    assert (b"PK\6\6" in (folder / "a.npz").read_bytes()) == zip64
    for got, want in zip(as_read(folder, [f"a.npz:{name}" for name in arrays]), arrays.values(), strict=True):
        assert got.itemsize == want.itemsize and np.array_equal(got, want)


def test_large_arrays_of_one_file_stay_apart(folder):
    arrays = {name: np.arange(1 << 20, dtype=np.int64) % modulus for name, modulus in (("a", 3), ("b", 5))}
    np.savez(folder / "a.npz", **arrays)
    safetensors.numpy.save_file(arrays, folder / "a.safetensors")
    got = as_read(folder, [f"a.{kind}:{name}" for kind in ("npz", "safetensors") for name in arrays])
    assert np.array_equal(got, [*arrays.values()] * 2)


def test_the_array_is_the_only_one_or_the_buffers_or_the_named_one(folder):
    np.savez(folder / "one.npz", X)
    np.savez(folder / "data/all.npz", x=X, z=X + 0.5, other=X * 2)
    np.savez(folder / "at 12:30.npz", a=X * 3, b=X * 4)
    files = ["one.npz", {"name": "other", "file": "data/all.npz"}, "Data\\ALL.npz:z", "at 12:30.npz:b"]
    assert np.array_equal(as_read(folder, files), [X, X * 2, X + 0.5, X * 4])
    edit(folder, "data/x.npy", "data/all.npz")
    edit(folder, "data/z.npy", "data/all.npz")
    assert report("run", "launch.yaml", cwd=folder)["outputs"]
    edit(folder, "expect: data/all.npz", "expect: data/all.npz:other")
    report("run", "launch.yaml", status=1, cwd=folder)


def test_a_wrong_choice_lists_the_names(folder):
    both = written(np.savez, weight=X, bias=X)
    assert "choose one as data/x:NAME from 'weight', 'bias'" in refusal(folder, both)
    assert "(did you mean 'weight'?); it has 'weight', 'bias'" in refusal(folder, both, ":wieght")
    assert "'arr_19' and 10 more" in refusal(folder, written(np.savez, *range(30)))
    assert "leave out ':a'" in refusal(folder, written(np.save, X), ":a")
    edit(folder, "data/x:a", "data/none.npz:a")
    assert "cannot read data/none.npz:" in error_of(folder) and "npz:a" not in error_of(folder)


TORCH_TYPES = {
    "float64": "f64", "float32": "f32", "float16": "f16", "bfloat16": "bf16", "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2", "float8_e4m3fnuz": "f8e4m3fnuz", "float8_e5m2fnuz": "f8e5m2fnuz",
    "float8_e8m0fnu": "e8m0", "float4_e2m1fn_x2": "fp4", "int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64",
    "uint8": "u8", "uint16": "u16", "uint32": "u32", "uint64": "u64", "bool": "u8",
}  # fmt: skip


@pytest.mark.parametrize("name", ["a.pt", "a.safetensors"])
def test_every_dtype_is_known_by_its_name(folder, torch, name):
    from safetensors.torch import save_file

    torch.manual_seed(0)
    tensors = {
        key: torch.randint(2 if key == "bool" else 256, (3, 16), dtype=torch.uint8).view(getattr(torch, key))
        for key in TORCH_TYPES
    }
    (torch.save if name == "a.pt" else save_file)(tensors, folder / name)
    typed = [{"file": f"{name}:{key}", "dtype": dtype} for key, dtype in TORCH_TYPES.items()]
    assert_same_bits(torch, as_read(folder, typed + [one["file"] for one in typed]), [*tensors.values()] * 2)
    for key, dtype, held in (("bfloat16", "f16", "bf16"), ("float8_e4m3fn", "f8e4m3fnuz", "f8e4m3")):
        (folder / "launch.yaml").write_text(LAUNCH.replace("f32, file: data/x.npy", f"{dtype}, file: {name}:{key}"))
        assert error_of(folder).endswith(f"holds {held}")


@pytest.mark.parametrize("method", [None, zipfile.ZIP_DEFLATED])
def test_views_of_one_storage(folder, torch, method):
    whole, generator = torch.arange(4000, dtype=torch.int32), random.Random(0)
    views = [whole, whole[7], whole[5:5], whole[100:200], whole[:12].view(3, 4).t(), whole[3:6].expand(2, 3)]
    for _ in range(40):
        shape = [generator.randint(1, 5) for _ in range(generator.randint(1, 4))]
        views.append(whole.as_strided(shape, [generator.randint(0, 99) for _ in shape], generator.randint(0, 999)))
    archive = torch_saved(torch, views)
    (folder / "a.pt").write_bytes(repacked(archive, {}, method) if method else archive)
    assert_same_bits(torch, as_read(folder, [f"a.pt:{i}" for i in range(len(views))]), views)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_checkpoint_by_dotted_paths(folder, torch, protocol):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    marked, noted = torch.rand(4), torch.nn.Parameter(torch.rand(2))
    marked.note = noted.note = "an attribute"
    plain = [None, True, 1.5, -70000, 2**40, 2**70, "é", b"ab", {1}, 1j, np.float64(2), argparse.Namespace(lr=1)]
    checkpoint = {
        "plain": [*plain, marked.shape, marked.dtype, marked.device, torch.__version__, *map(str, range(300))],
        "model": model.state_dict(),
        "state": collections.defaultdict(dict, {-3: ({"step": marked}, [model[0].bias, noted])}),
        "sparse": torch.eye(2).to_sparse(),
    }
    torch.save(checkpoint, folder / "a.pth", pickle_protocol=protocol)
    wanted = {f"model.{key}": tensor for key, tensor in model.state_dict().items()}
    wanted |= {"state.-3.0.step": marked, "state.-3.1.0": model[0].bias, "state.-3.1.1": noted}
    assert_same_bits(torch, as_read(folder, [f"a.pth:{key}" for key in wanted]), wanted.values())


def test_tensors_from_a_gpu_from_a_big_endian_host_and_with_no_checksum(folder, torch, monkeypatch):
    tensor = torch.from_numpy(X)
    swaps = {"byteorder": lambda _: b"big", "data/0": lambda _: X.byteswap().tobytes()}
    (folder / "big.pt").write_bytes(repacked(torch_saved(torch, tensor), swaps))
    assert torch.equal(torch.load(folder / "big.pt"), tensor)
    monkeypatch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
    monkeypatch.setattr(torch.serialization, "get_crc32_options", lambda: False)
    torch.save(tensor, folder / "gpu.pt")
    assert b"cuda:0" in (folder / "gpu.pt").read_bytes()
    assert zipfile.ZipFile(folder / "gpu.pt").getinfo("gpu/data/0").CRC == 0
    assert np.array_equal(as_read(folder, ["big.pt", "gpu.pt"]), [X, X])


def test_a_bundle_takes_only_the_arrays_that_it_needs(folder, torch):
    tensors = {"b0": torch.arange(6.0).view(2, 3).t().bfloat16(), "mask": torch.tensor([True, False])}
    torch.save(tensors | {"rest": torch.zeros(1 << 18)}, folder / "a.pt")
    as_read(folder, ["a.pt", {"file": "a.pt:mask", "dtype": "i8"}])
    report("native", "launch.yaml", "--export", "bundle", cwd=folder)
    (folder / "a.pt").unlink()
    assert sum(file.stat().st_size for file in (folder / "bundle").iterdir()) < 1 << 18
    assert yaml.safe_load((folder / "bundle/launch.yaml").read_text())["buffers"][0]["dtype"] == "bf16"
    assert_same_bits(torch, as_read(folder, ["", ""], "bundle/launch.yaml"), tensors.values())


@pytest.mark.filterwarnings("ignore")
def test_what_torch_saves_that_is_no_plain_tensor(folder, torch):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    one, circle, doubled = torch.ones(4), [], [0]
    circle.append(circle)
    for _ in range(50):
        doubled = [doubled, doubled]
    cases = {
        "code of 'posix.mkdir'": {"x": one, "other": Code()},
        "code of 'torch.nn.modules.linear.Linear'": torch.nn.Linear(2, 2),
        "sparse": one.to_sparse(),
        "quantized": torch.quantize_per_tensor(one, 0.1, 0, torch.qint8),
        "meta tensor": one.to("meta"),
        "complex numbers": one.to(torch.complex64),
        "negated view": one.to(torch.complex64).conj().imag,
        "NumPy array": X,
        "holds no array": {"epoch": 3},
        "2 of its arrays are named 'x'": {"x": one, "y": one},
        "contains itself": circle,
        "128 MiB, the limit": doubled,
    }
    for cause, value in cases.items():
        archive = repacked(torch_saved(torch, value), {".pkl": lambda data: data.replace(b"\1\0\0\0y", b"\1\0\0\0x")})
        assert cause in refusal(folder, archive)
    assert not (folder / "ran").exists()
    assert "legacy format" in refusal(folder, torch_saved(torch, one, _use_new_zipfile_serialization=False))


def test_damaged_torch_files(folder, torch):
    archive = torch_saved(torch, torch.from_numpy(X))
    assert "storage is truncated" in refusal(folder, repacked(archive, {"data/0": lambda data: data[:-1]}))
    assert "lacks its member" in refusal(folder, archive.replace(b"data/0", b"data/9"))
    assert "pickle is truncated" in refusal(folder, repacked(archive, {".pkl": lambda data: data[:-1]}))
    assert "pickle is damaged" in refusal(folder, repacked(archive, {".pkl": lambda _: b"\x80\2h\5."}))
    endless = repacked(archive, {".pkl": lambda _: b"\x80\2" + b"N" * 5_000_000}, zipfile.ZIP_DEFLATED)
    assert "steps, the limit" in refusal(folder, endless)


def claiming(archive, size):
    """The directory gives its last member that size."""
    at = archive.rindex(b"PK\1\2") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def safetensors_of(**changes):
    header = json.dumps({"x": {"dtype": "F32", "shape": [10, 100], "data_offsets": [0, 4000]} | changes}).encode()
    return struct.pack("<Q", len(header)) + header + X.tobytes()


NPZ, PACKED, TENSORS = written(np.savez, x=X), written(np.savez_compressed, x=X), safetensors.numpy.save({"x": X})
DAMAGED = {
    "zip archive is truncated": NPZ[:-30],
    "CRC error": NPZ[:2000] + b"!" + NPZ[2001:],
    "damaged in 'x.npy'": PACKED[:400] + b"!" * 50 + PACKED[450:],
    "claims 4000000000 bytes": claiming(PACKED, 4_000_000_000),
    "bytes follow the array": repacked(NPZ, {"": lambda data: data + bytes(1 << 20)}, zipfile.ZIP_DEFLATED),
    "needs 4000 bytes, and it has 3999": repacked(NPZ, {"": lambda data: data[:-1]}),
    "only stored and deflated": repacked(NPZ, {}, zipfile.ZIP_BZIP2),
    "x:x: its elements are not plain numbers": written(np.savez, x=X.astype(object)),
    "no array in it": written(np.savez),
    "truncated: the array ends": TENSORS[:-1],
    "truncated in its header": TENSORS[:20],
    "not JSON": TENSORS.replace(b":", b";", 1),
    "data_offsets are [0, 8]": safetensors_of(data_offsets=[0, 8]),
    "not a list of sizes": safetensors_of(shape=[-1]),
    "shape is too large": safetensors_of(shape=[1 << 40, 1 << 40]),
    "'C64' is none of wavecast's": safetensors_of(dtype="C64"),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_and_lying_files(folder, cause):
    assert cause in refusal(folder, DAMAGED[cause])


def test_an_array_larger_than_memory_is_refused_before_it_is_unpacked(folder):
    header = {"descr": "|u1", "fortran_order": False, "shape": (1 << 31,)}
    start = written(np.lib.format.write_array_header_1_0, header)
    noise = random.Random(0).randbytes(3 << 20)
    archive = repacked(NPZ, {"": lambda _: start + noise}, zipfile.ZIP_DEFLATED)
    (folder / "a.npz").write_bytes(claiming(archive, len(start) + (1 << 31)))
    edit(folder, "dtype: f32, file: data/x.npy", "file: a.npz")
    error = error_of(folder, preexec_fn=cap)
    assert "2048 MB" in error or ("WAVECAST_SANITIZED" in os.environ and "damaged" in error)
