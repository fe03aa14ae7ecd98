""".npy files as NumPy writes them, and the files that are mistaken for them."""

import io
import pickle
import random

import ml_dtypes
import numpy as np
import pytest

from harness.cli import report, wavecast
from harness.launches import X, edit, error_of, make_folder


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path)


def saved(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def as_read(folder, files, dtype=""):
    """What wavecast saves of buffers that start as these files."""
    for i, contents in enumerate(files):
        (folder / f"{i}.npy").write_bytes(contents)
    buffers = ", ".join(f"{{name: b{i}, {dtype} file: {i}.npy}}" for i in range(len(files)))
    edit(folder, "args:", f"buffers: [{buffers}]\nargs:")
    report("run", "launch.yaml", "--no-timing", "--save", "out", cwd=folder)
    return [np.load(folder / f"out/b{i}.npy") for i in range(len(files))]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_type_order_and_rank(folder, version):
    generator, arrays = random.Random(version[0]), []
    for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"):
        for rank in range(5):
            for form in ("<C", ">C", "<F", ">F"):
                shape = [generator.choice([0, 1, 2, 3, 3, 4, 5, 5]) for _ in range(rank)]
                values = np.random.default_rng(len(arrays)).integers(0, 2 if code == "?" else 120, shape)
                arrays.append(np.array(values, form[0] + code, order=form[1]))
    for want, got in zip(arrays, as_read(folder, [saved(array, version) for array in arrays]), strict=True):
        assert (got.shape, got.itemsize) == (want.shape, want.itemsize)
        assert np.array_equal(got, want)


@pytest.mark.parametrize(
    ("host_type", "name"),
    [(ml_dtypes.bfloat16, "bf16"), (ml_dtypes.float8_e4m3fn, "f8e4m3"), (ml_dtypes.float8_e5m2, "f8e5m2")],
)
def test_types_that_numpy_lacks(folder, host_type, name):
    array = np.arange(6).reshape(2, 3).astype(host_type)
    files = [saved(array), saved(np.asfortranarray(array)), saved(array.view(f"u{array.itemsize}"))]
    assert [got.tobytes() for got in as_read(folder, files, f"dtype: {name},")] == [array.tobytes()] * 3
    edit(folder, f"dtype: {name},", "")
    assert "needs a dtype; its file holds raw bits" in error_of(folder)


def test_headers_of_other_writers(folder):
    headers = [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (10L, 100L), }",
        '{"shape":(10,100),"fortran_order":False,"descr":"=f4"}',
    ]
    files = [b"\x93NUMPY\1\0" + bytes([len(text), 0]) + text.encode() + X.tobytes() for text in headers]
    assert all(np.array_equal(got, X) for got in as_read(folder, files))


OTHERS = {
    "a pickle": pickle.dumps(X),
    "Python objects": saved(X.astype(object)),
    "structured records": saved(np.zeros(3, [("shape", "f4"), ("b", "i2")])),
    "complex numbers": saved(X.astype(np.complex64)),
    "strings": saved(np.array(["a"])),
    "as it is empty": b"",
    "Git LFS pointer": b"version https://example.invalid/spec/v1\n",
    "np.save writes one": X.tobytes(),
    "of version 4": saved(X).replace(b"NUMPY\1", b"NUMPY\4"),
    "needs 4000 bytes, and it has 3999": saved(X)[:-1],
    "shape is too large": saved(X).replace(b"(10, 100), }" + b" " * 20, b"(99999999999, 9999999999999), } "),
}


@pytest.mark.parametrize("cause", OTHERS)
def test_other_files_are_named(folder, cause):
    (folder / "data/x.npy").write_bytes(OTHERS[cause])
    error = error_of(folder)
    assert error.startswith("launch.yaml:11: data/x.npy: ")
    assert cause in error


@pytest.mark.parametrize("length", [1, 6, 8, 11, 12, 60, 127, 128])
def test_truncated(folder, length):
    (folder / "data/x.npy").write_bytes(saved(X)[:length])
    assert "truncated" in error_of(folder)


def test_a_second_array_is_noticed(folder):
    (folder / "data/x.npy").write_bytes(saved(X) * 2)
    result = wavecast("run", "launch.yaml", cwd=folder)
    assert result.returncode == 0
    assert f"{len(saved(X))} bytes follow its array" in result.stderr
