"""Mistakes in Triton and Gluon get their finding, and the same kernels without them get none."""

import contextlib

import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import gfx1250
from triton.experimental.gluon.language.amd.gfx1250 import mbarrier, tdm

import wavecast

torch = pytest.importorskip("torch")
on_gfx1250 = pytest.mark.parametrize("gpu", ["gfx1250"], indirect=True)
with_clusters = pytest.mark.skipif(not hasattr(gfx1250, "cluster"), reason="this Triton has no cluster barrier")


def rand(*shape):
    return torch.rand(shape, device="cuda")


def empty(*shape):
    return torch.empty(shape, device="cuda")


def verdict(gpu):
    report = gpu.last.report
    return {finding.kind for finding in (*report.findings, *report.warnings)} - {"uncoalesced"}


@triton.jit
def count_in_place(counts, out, SHARES: tl.constexpr):
    seen = tl.load(counts + tl.program_id(0))
    tl.store(counts + tl.program_id(0), seen + 1)
    if SHARES:
        tl.store(out + tl.program_id(0) * 256 + tl.arange(0, 256), seen)


def test_an_update_in_place_races_only_if_other_waves_use_the_value(gpu):
    counts = torch.zeros(3, device="cuda")
    count_in_place[(3,)](counts, empty(3, 256), False)
    assert verdict(gpu) == set() and counts.tolist() == [1, 1, 1]
    count_in_place[(3,)](counts, empty(3, 256), True)
    assert verdict(gpu) == {"race"} and "reaches out[0, 64]" in gpu.findings[0].message


@triton.jit
def shift(x, out, FIRST: tl.constexpr):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(x + (i + tl.program_id(0) - 1), i >= FIRST, 0))


@pytest.mark.parametrize("gpu", ["gfx942", "gfx1250"], indirect=True)
def test_an_index_of_minus_one(gpu):
    shift[(1,)](rand(256), empty(256), 1)
    assert verdict(gpu) == set()
    shift[(1,)](rand(256), empty(256), 0)
    assert "4 bytes before the start of 'x'" in gpu.findings[0].message


@triton.jit
def any_winner(out):
    tl.store(out, tl.program_id(0))  # wavecast: ignore race (any will do)


def test_a_comment_silences_a_finding(gpu):
    any_winner[(4,)](empty(1))
    assert verdict(gpu) == set() and gpu.last.report["ignored"] == 1


@gluon.jit
def offsets(LAYOUT: gl.constexpr):
    return (
        gl.arange(0, 32, gl.SliceLayout(1, LAYOUT))[:, None] * 32 + gl.arange(0, 32, gl.SliceLayout(0, LAYOUT))[None, :]
    )


@gluon.jit
def produce(source, ring, full, free, FAULT: gl.constexpr):
    for step in range(6):
        if FAULT != "no wait for the reader":
            mbarrier.wait(free.index(step % 2), (step // 2 + 1) % 2)
        tdm.async_load(source, [step * 32, 0], ring.index(step % 2), mbarrier=full.index(step % 2))


@gluon.jit
def consume(out, ring, full, free, FAULT: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([4, 1], [8, 4], [1, 4], [0, 1])
    for step in range(6):
        mbarrier.wait(full.index(step % 2), 0 if FAULT == "stale phase" else step // 2 % 2)
        if FAULT == "frees too soon":
            mbarrier.arrive(free.index(step % 2))
        tile = ring.index(step % 2).load(layout)
        if FAULT != "frees too soon":
            mbarrier.arrive(free.index(step % 2))
        gl.store(out + step * 1024 + offsets(layout), tile)


@gluon.jit
def specialised_copy(x, out, FAULT: gl.constexpr):
    shared: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    source = tdm.make_tensor_descriptor(x, [192, 32], [32, 1], [32, 32], shared)
    ring = gl.allocate_shared_memory(gl.float32, [2, 32, 32], shared)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    free = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for slot in gl.static_range(2):
        mbarrier.init(full.index(slot), 4)
        mbarrier.init(free.index(slot), 4 if FAULT == "counts waves" else 128)
    gl.warp_specialize([(consume, (out, ring, full, free, FAULT)), (produce, (source, ring, full, free, FAULT))], [4])


@on_gfx1250
@pytest.mark.skipif(triton.__version__.startswith("3.6"), reason="it cannot specialise warps on gfx1250")
@pytest.mark.parametrize("fault", ["", "no wait for the reader", "stale phase", "frees too soon", "counts waves"])
def test_a_producer_and_a_consumer(gpu, fault):
    x, out = rand(192, 32), empty(192, 32)
    with contextlib.suppress(wavecast.KernelStoppedError):
        specialised_copy[(1,)](x, out, fault)
    assert verdict(gpu) - {"deadlock"} == ({"race"} if fault else set())
    assert fault or torch.equal(out, x)


@gluon.jit
def exchange(x, passed, out, FAULT: gl.constexpr):
    by_rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0], [[1, 0]])
    by_columns: gl.constexpr = gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], [[0, 1]])
    start = gl.program_id(0) * 1024
    gl.store(passed + start + offsets(by_rows), 2 * gl.load(x + start + offsets(by_rows)))
    gl.barrier()
    if FAULT != "no barrier":
        if FAULT != "no arrival":
            gfx1250.cluster.arrive()
        gfx1250.cluster.wait()
    values = gl.load(passed + start + offsets(by_columns), cache_modifier="" if FAULT == "cached" else ".cv")
    gl.store(out + start + offsets(by_columns), values)


@on_gfx1250
@with_clusters
@pytest.mark.parametrize(
    ("fault", "says"),
    [("", None), ("no barrier", "cluster barrier is missing"), ("cached", "stale"), ("no arrival", "0 of 2 signals")],
)
def test_an_exchange_within_a_cluster(gpu, fault, says):
    x, out = rand(2, 32, 32), empty(2, 32, 32)
    with contextlib.suppress(wavecast.KernelStoppedError):
        exchange[(2,)](x, empty(2, 32, 32), out, fault, num_ctas=2)
    assert [says in finding.message for finding in gpu.findings] == ([True] if fault else [])
    assert fault or torch.equal(out, 2 * x)


@gluon.jit
def multicast_sum(x, out, IN_FLIGHT: gl.constexpr):
    """Both workgroups of a cluster hold every tile, and update `out` in place."""
    shared: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0], [[0, 0]])
    layout: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0], [[0, 0]])
    source = tdm.make_tensor_descriptor(x, [96, 32], [32, 1], [32, 32], shared)
    ring = gl.allocate_shared_memory(gl.float32, [2, 32, 32], shared)
    tdm.async_load(source, [0, 0], ring.index(0))
    total = gl.load(out + offsets(layout))
    for step in range(3):
        gl.barrier()
        tdm.async_load(source, [32 * step + 32, 0], ring.index((step + 1) % 2))
        tdm.async_wait(IN_FLIGHT)
        total += ring.index(step % 2).load(layout)
    tdm.async_wait(0)
    gl.store(out + offsets(layout), total)


@on_gfx1250
@with_clusters
def test_a_multicast_needs_its_wait_but_no_cluster_barrier(gpu):
    x, out = rand(3, 32, 32), torch.ones(32, 32, device="cuda")
    compiled = multicast_sum[(1,)](x, out, 1, num_ctas=2)
    assert verdict(gpu) == set() and "cluster_load" in compiled.asm["amdgcn"]
    torch.testing.assert_close(out, 1 + x.sum(0))
    multicast_sum[(1,)](x, out, 2, num_ctas=2)
    assert verdict(gpu) == {"race"}


@triton.jit
def count_without_atomics(indices, bins, N: tl.constexpr):
    bin = bins + tl.load(indices + tl.arange(0, N))
    tl.store(bin, tl.load(bin) + 1)


@pytest.mark.parametrize("gpu", ["gfx942", "gfx1250"], indirect=True)
@pytest.mark.parametrize("size", [8, 32, 256])
def test_updates_that_are_lost_within_a_wave(gpu, size):
    """The smallest leaves copies in other lanes, and the largest gives each lane several elements."""
    indices, bins = torch.arange(size, dtype=torch.int32, device="cuda"), torch.zeros(size, device="cuda")
    count_without_atomics[(1,)](indices, bins, size, num_warps=1)
    assert verdict(gpu) == set() and bins.tolist() == [1] * size
    indices[1] = 0
    count_without_atomics[(1,)](indices, bins, size, num_warps=1)
    assert verdict(gpu) == {"lost-update"} and "only one addition counts" in gpu.findings[0].message


@gluon.jit
def scatter_through_lds(x, indices, out):
    layout: gl.constexpr = gl.BlockedLayout([1], [64], [1], [0])
    at = gl.arange(0, 64, layout)
    tile = gl.allocate_shared_memory(gl.float32, [64], gl.SwizzledSharedLayout(1, 1, 1, [0]), gl.load(x + at))
    tile.scatter(gl.load(x + at), gl.load(indices + at), 0)
    gl.store(out + at, tile.load(layout))


def test_lanes_that_collide_in_lds(gpu):
    indices = torch.arange(64, dtype=torch.int32, device="cuda")
    scatter_through_lds[(1,)](rand(64), indices, empty(64), num_warps=1)
    assert verdict(gpu) == set()
    indices[5] = 9
    scatter_through_lds[(1,)](rand(64), indices, empty(64), num_warps=1)
    assert verdict(gpu) == {"race"} and "lanes 5 and 9 write different values" in gpu.findings[0].message


@triton.jit
def raise_to(indices, levels, N: tl.constexpr):
    level = levels + tl.load(indices + tl.arange(0, N))
    tl.store(level, tl.maximum(tl.load(level), 3))


def test_an_update_that_gives_the_same_when_repeated_is_not_lost(gpu):
    raise_to[(1,)](torch.arange(256, dtype=torch.int32, device="cuda") // 2, rand(256), 256, num_warps=1)
    assert verdict(gpu) == set()


@triton.jit
def take_a_place(count, order):
    tl.store(order + tl.atomic_add(count, 1), tl.program_id(0))


def test_schedules_find_an_output_that_depends_on_the_order():
    for schedules, kinds in ((0, []), (3, ["order-dependent"])):
        count, order = torch.zeros(1, dtype=torch.int32), torch.zeros(16, dtype=torch.int32)
        with wavecast.triton.simulate("gfx950", schedules=schedules) as gpu:
            take_a_place[(16,)](count, order, num_warps=1)
        assert [finding.kind for finding in gpu.findings] == kinds and order.tolist() == list(range(16))


@pytest.mark.parametrize("gpu", ["gfx942"], indirect=True)
def test_waves_that_hold_differently_rounded_copies_of_a_sum(gpu):
    @triton.jit(do_not_specialize=["n"])
    def weigh(x, weight, bias, y, n):
        row, column = tl.arange(0, 32), tl.arange(0, 4)
        at, mask = row[:, None] * 3 + column, (row < n)[:, None] & (column < 3)
        total = tl.sum(tl.load(x + at, mask, 0) * tl.load(weight + at, mask, 0), 1) + tl.load(bias + row, row < n)
        tl.store(y + row, total, row < n)

    x, weight, bias, y = rand(96), rand(96), rand(32), empty(32)
    weigh[(1,)](x, weight, bias, y, 32, num_warps=4)
    torch.testing.assert_close(y, (x * weight).view(32, 3).sum(1) + bias)
    assert verdict(gpu) == set()
