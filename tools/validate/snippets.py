"""The cycles that a few lines of assembly take."""

from replay import Json, Wavecast


def predict(wavecast: Wavecast, target: str, body: str, data: bytes | None, **launch: int) -> Json:
    """Runs `body` with the address of the .npy file `data` in s[8:9]."""
    is_new = target == "gfx1250"
    text = f""".p2align 8
k:
s_load_dwordx2 s[8:9], s[0:1], 0
{"s_wait_kmcnt 0" if is_new else "s_waitcnt lgkmcnt(0)"}
{body}
s_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 32
{"" if is_new else ".amdhsa_accum_offset 16"}
.end_amdhsa_kernel
"""
    arguments = [{"file": "data.npy"} if data else {"dtype": "ptr", "value": 0}]
    files = {"k.s": text.encode(), "data.npy": data or b""}
    return wavecast.timing({"kernel": "k.s", "arch": target, "grid": 1, "args": arguments, **launch}, files)


def cycles_per_turn(
    wavecast: Wavecast, target: str, setup: str, body: str, turns: int = 20, data: bytes | None = None, **launch: int
) -> float:
    """From the difference between two lengths of a loop, which leaves out the launch and the cold caches."""
    loop = f"{setup}\nagain:\n{body}\ns_sub_u32 s20, s20, 1\ns_cmp_lg_u32 s20, 0\ns_cbranch_scc1 again"
    short, long = (predict(wavecast, target, f"s_mov_b32 s20, {n}\n{loop}", data, **launch) for n in (turns, 2 * turns))
    return float(long["cycles"] - short["cycles"]) / turns
