"""The launch that aiter's host code makes for a row of measurements."""

from collections.abc import Callable
from dataclasses import dataclass

from replay import Clone, Json, ReplayError, Row

# The GEMM tables record only the target and the number of compute units.
PRODUCTS = {("gfx950", 256): "mi355x", ("gfx942", 304): "mi300x", ("gfx942", 80): "mi308x"}
SLOT_BYTES = 16
INT8_TUNER = "csrc/ck_gemm_a8w8_bpreshuffle/gemm_a8w8_bpreshuffle_tune.py"
INT8_ROW_PADDING = 128
ATTENTION_TILE = 256


@dataclass
class Call:
    """One timed call: a kernel, and before it perhaps a memset of its output."""

    launch: Json
    code: bytes
    cleared_bytes: int = 0


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


def buffer(name: str, dtype: str, *shape: int, **keys: object) -> Json:
    return {"name": name, "dtype": dtype, "shape": list(shape), **keys}


def integers(*values: int) -> list[Json]:
    return [{"dtype": "u32", "value": value % 2**32} for value in values]


def real(value: float) -> Json:
    return {"dtype": "f32", "value": value}


NULL: Json = {"dtype": "ptr", "value": 0}


def in_slots(arguments: list[Json]) -> list[Json]:
    return [{**argument, "offset": SLOT_BYTES * slot} for slot, argument in enumerate(arguments)]


@dataclass(frozen=True)
class Gemm:
    m: int
    n: int
    k: int
    splits: int
    log2_splits: int
    output: str
    has_bias: bool
    a_padding: int


def bf16_arguments(gemm: Gemm) -> list[Json]:
    m, n, k = gemm.m, gemm.n, gemm.k
    output_stride = n * (2 if gemm.output == "bf16" else 4)
    return [
        buffer("out", gemm.output, m, n),
        NULL,
        buffer("a", "bf16", m, k),
        buffer("b", "bf16", n, k),
        real(1),
        real(0),
        *integers(output_stride, 0, output_stride, 0, 2 * k, 0, 2 * k, 0, m, n, k, gemm.splits, gemm.output == "bf16"),
        buffer("bias", "bf16", n) if gemm.has_bias else NULL,
        *integers(gemm.has_bias),
        buffer("semaphore", "u32", 1024, fill=0),
    ]


def fp4_arguments(gemm: Gemm) -> list[Json]:
    m, n, k = gemm.m, gemm.n, gemm.k
    groups = round_up(k // 32, 8)
    return [
        buffer("out", "bf16", round_up(m, 32), n),
        NULL,
        buffer("a", "u8", m, k // 2),
        buffer("b", "u8", n, k // 2),
        real(1),
        real(0),
        *integers(0, 0, n, 0, k, 0, k, 0, m, n, k),
        buffer("a_scale", "u8", round_up(m, 256), groups),
        buffer("b_scale", "u8", round_up(n, 256), groups),
        *integers(groups, 0, groups, 0, gemm.log2_splits),
    ]


def byte_arguments(gemm: Gemm, a_scales: int, b_scales: int) -> list[Json]:
    m, n, k = gemm.m, gemm.n, gemm.k
    return [
        buffer("out", "bf16", m, n),
        buffer("a", "u8", m, k + gemm.a_padding),
        buffer("b", "u8", n, k),
        buffer("a_scale", "f32", a_scales),
        buffer("b_scale", "f32", b_scales),
        buffer("bias", "f32", n, fill=0),
        *integers(m, n, k, k + gemm.a_padding, k, 2 * n, gemm.splits),
    ]


def int8_arguments(gemm: Gemm) -> list[Json]:
    return byte_arguments(gemm, gemm.m, gemm.n)


def blockscale_arguments(gemm: Gemm) -> list[Json]:
    n_blocks, k_blocks = ceil_div(gemm.n, 128), ceil_div(gemm.k, 128)
    return [*byte_arguments(gemm, gemm.m * k_blocks, n_blocks * k_blocks), *integers(gemm.m, n_blocks, k_blocks)]


FAMILIES: dict[str, Callable[[Gemm], list[Json]]] = {
    "bf16gemm": bf16_arguments,
    "f4gemm": fp4_arguments,
    "i8gemm": int8_arguments,
    "fp8gemm_blockscale": blockscale_arguments,
}


def gemm_call(clone: Clone, row: Row) -> Call:
    family, commit, part = row["family"], row["figure_first_commit"], (row["arch"], int(row["cu_num"]))
    if family not in FAMILIES or part not in PRODUCTS:
        raise ReplayError(f"no launch is known for {family} on a {part[0]} with {part[1]} compute units")
    is_padded = family == "i8gemm" and b"pad_k" in clone.read(commit, INT8_TUNER)
    gemm = Gemm(
        m=int(row["M"]),
        n=int(row["N"]),
        k=int(row["K"]),
        splits=int(row["k_splits"]),
        log2_splits=int(row["splitK_csv"]),
        output="f32" if row["out_dtype"] == "float32" else "bf16",
        has_bias=row["bias"] == "True",
        a_padding=INT8_ROW_PADDING if is_padded else 0,
    )
    launch = {
        "kernel": "kernel.co",
        "arch": PRODUCTS[part],
        "grid": [int(row[f"grid_{axis}"]) for axis in "xyz"],
        "block": [int(row["block"]), 1, 1],
        "args": in_slots(FAMILIES[family](gemm)),
    }
    cleared_bytes = 2 * gemm.m * gemm.n if row["memset_in_timed_call"] == "1" else 0
    return Call(launch, clone.read(commit, row["co_path"]), cleared_bytes)


def attention_shape(row: Row) -> list[int]:
    return [int(row[key]) for key in ("batch", "q_heads", "kv_heads", "seqlen_q", "seqlen_kv", "head_dim", "causal")]


def attention_operations(row: Row) -> float:
    """A causal mask counts as half of the work."""
    batch, heads, _, queries, keys, width, causal = attention_shape(row)
    return 4 * batch * heads * queries * keys * width / (2 if causal else 1)


def attention_call(clone: Clone, row: Row) -> Call:
    batch, heads, kv_heads, queries, keys, width, causal = attention_shape(row)
    # Bytes from one position, head and batch to the next.
    q_strides = (2 * heads * width, 2 * width, 2 * queries * heads * width)
    kv_strides = (2 * kv_heads * width, 2 * width, 2 * keys * kv_heads * width)
    tuning = 3 if causal and (heads % 8 != 0 or queries > 16384) else 5
    arguments = [
        buffer("out", "bf16", batch, queries, heads, width),
        buffer("q", "bf16", batch, queries, heads, width),
        buffer("k", "bf16", batch, keys, kv_heads, width),
        buffer("v", "bf16", batch, keys, kv_heads, width),
        NULL,
        real(width**-0.5),
        *integers(queries, q_strides[0], ATTENTION_TILE * q_strides[0], *q_strides[1:], heads // kv_heads),
        *integers(*kv_strides, tuning, 0, keys, width, width, heads, *kv_strides, *q_strides),
        # The rest serve sequences of unequal length.
        *(NULL, NULL, *integers(0), NULL, NULL),
    ]
    launch = {
        "kernel": "kernel.co",
        "arch": row["gpu"].lower(),
        "grid": [ceil_div(ceil_div(queries, ATTENTION_TILE), 2 if causal else 1), heads, batch],
        "block": [512, 1, 1],
        "args": in_slots(arguments),
    }
    # The table does not say which rounding ran; aiter's default is to nearest, away from zero.
    return Call(launch, clone.read(row["co_commit"], row["co_path"].replace("{rtna|rtne|rtz}", "rtna")))


def call_of(clone: Clone, row: Row) -> Call:
    return gemm_call(clone, row) if "family" in row else attention_call(clone, row)


def measured_microseconds(row: Row) -> float | None:
    if "family" in row:
        return float(row["us"]) if row.get("us") else None
    return attention_operations(row) / float(row["tflops"]) / 1e6 if row.get("tflops") else None
