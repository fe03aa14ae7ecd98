import torch
import triton
import triton.language as tl


@triton.jit
def add(x, y, z, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(z + at, tl.load(x + at) + tl.load(y + at))


if __name__ == "__main__":
    x, y, z = (torch.ones(1024, device="cuda") for _ in range(3))
    for _ in range(200):
        add[(1,)](x, y, z, BLOCK=1024)
    assert (z == 2).all()
