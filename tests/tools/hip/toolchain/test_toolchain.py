"""The folder that poses as ROCm, around a runtime that only says who it is."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.cli import TARGETS, WAVECAST

RUNTIME = """
#include <stdio.h>
void** __hipRegisterFatBinary(void* binary) { static void* handle; return &handle; }
void __hipRegisterFunction() {}
void __hipUnregisterFatBinary() {}
int __hipPushCallConfiguration() { return 0; }
int __hipPopCallConfiguration() { return 0; }
int hipLaunchKernel() { return puts("launched on " WHO) < 0; }
int hiprtcVersion() { return puts("compiled by " WHO) < 0; }
"""
PROGRAM = """#include <hip/hip_runtime.h>
#include "number.h"
__global__ void k(float* x) { x[threadIdx.x] = erfinvf(__shfl(x[0], warpSize - 1)) + NUMBER; }
int main() { k<<<1, 1>>>(nullptr); return NUMBER; }
"""
HIP = "#include <hip/hip_runtime.h>\n"
HOST = "int hipLaunchKernel(), hiprtcVersion();\nint main() { return hipLaunchKernel() + hiprtcVersion(); }\n"


def call(*words, status=0, **variables):
    result = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def make_runtime(path, who):
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".c").write_text(RUNTIME)
    path.with_suffix(".map").write_text("hip_4.2 { *; };")
    linking = f"-Wl,-soname,{path.name},--version-script={path.with_suffix('.map')}"
    call("gcc", "-shared", "-fPIC", f'-DWHO="{who}"', linking, path.with_suffix(".c"), "-o", path)
    return path


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return make_runtime(tmp_path_factory.mktemp("ours") / "libamdhip64.so.6", "ours")


@pytest.fixture
def toolchain(runtime, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CXX", raising=False)
    Path("main.hip").write_text(PROGRAM)
    Path("number.h").write_text("#define NUMBER 0\n")
    return lambda *words, target="gfx942", **keys: call(
        Path(WAVECAST).with_name("with_toolchain"), target, runtime, *words, **keys
    )


def test_a_build_follows_its_headers_and_leaves_the_folder_alone(toolchain):
    # Each pass reads a header that the other does not.
    Path("number.h").write_text(
        '#ifdef __HIP_DEVICE_COMPILE__\n#include <device.h>\n#else\n#include "host.h"\n#endif\n'
    )
    for folder in ("first", "second"):
        Path(folder).mkdir()
    Path("second/device.h").write_text("#define NUMBER 1\n")
    Path("host.h").write_text("#define NUMBER 3\n")
    before = sorted(Path().rglob("*"))

    def build(status=0):
        return toolchain("build", "main.hip", "--", "-Ifirst", "-I", "second", status=status)

    program = build()
    assert toolchain("run", program, status=3) == "launched on ours\n"
    assert {"main.hip"} <= set(call("llvm-dwarfdump-22", "--debug-line", program).split('"'))
    (kept,) = Path(os.environ["WAVECAST_CACHE"]).glob("*/main.o")
    written = kept.stat().st_mtime_ns
    assert (build(), kept.stat().st_mtime_ns, sorted(Path().rglob("*"))) == (program, written, before)

    Path("first/device.h").write_text("\n#error now this one is found\n")
    assert build(status=2).startswith("first/device.h:2: now this one is found")
    Path("first/device.h").unlink()
    Path("host.h").write_text("#define NUMBER 4\n")
    toolchain("run", build(), status=4)


def test_c_objects_and_libraries_are_linked_anew(toolchain):
    Path("a.c").write_text("int b(void), c(void);\nint main(void) { int class = b() + c(); return class; }\n")
    Path("b.c").write_text("int b(void) { return 1; }\n")
    call("gcc", "-c", "b.c")
    words = ["build", "a.c", "b.o", "--", "-std=c++17", "-L.", "-lthird"]
    for value in (10, 20):
        Path("c.c").write_text(f"int c(void) {{ return {value}; }}\n")
        call("gcc", "-c", "c.c")
        call("ar", "rcs", "libthird.a", "c.o")
        toolchain("run", toolchain(*words), status=value + 1)
    assert "undefined reference to `c'" in toolchain(*words[:3], status=2)


def test_the_host_has_bfloat16_and_openmp(toolchain):
    if not list(Path("/usr/lib").glob("llvm-*/lib/libomp.so")):
        pytest.skip("LLVM's OpenMP is not installed")
    Path("a.cpp").write_text("""#include <omp.h>
int main(int count, char**) {
  volatile __bf16 rounded = count * 1.001F;
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads += omp_get_num_threads();
  return threads + (rounded == 1);
}""")
    toolchain("run", toolchain("build", "a.cpp", "--", "-fopenmp"), status=10)


def test_relocatable_device_code(toolchain):
    Path("a.cu").write_text(HIP + "__device__ int f(int);\n__global__ void k(int* x) { *x = f(*x); }\nint main() {}\n")
    Path("b.cpp").write_text("__device__ int f(int x) { return x + 1; }\n")
    toolchain("run", toolchain("build", "a.cu", "b.cpp", "--", "-fgpu-rdc"))


@pytest.mark.parametrize("target", TARGETS[1:])
def test_the_headers_know_the_newer_targets(toolchain, target):
    Path("k.hip").write_text("""#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp8.h>
__global__ void k(float* x, __hip_fp8_e4m3* y) {
  static_assert(warpSize == WAVE);
  __syncwarp();
  cooperative_groups::this_thread_block().sync();
  y[threadIdx.x] = __hip_fp8_e4m3(lgammaf(__shfl_sync(~0ULL, x[threadIdx.x], 1)));
}""")
    wave = 32 if target == "gfx1250" else 64
    code = toolchain("run", "hipcc", f"-DWAVE={wave}", "--cuda-device-only", "-S", "k.hip", "-o-", target=target)
    assert "v_cvt_pk_fp8_f32" in code and "__ocml" not in code
    assert target != "gfx1250" or ";;#ASMSTART\n\ts_barrier_signal" in code


def test_cmake_builds_with_the_language_and_with_the_package(toolchain):
    Path("other.cpp").write_text(HIP + "__global__ void k() {}\nint main() { return 5; }\n")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
project(p CXX HIP)
add_executable(language main.hip)
find_package(hip 6 REQUIRED)
find_package(hiprtc REQUIRED)
add_executable(package other.cpp)
target_link_libraries(package hip::device hiprtc::hiprtc)
""")
    toolchain("run", "cmake", "-B", "build", target="gfx950")
    assert "warning" not in toolchain("run", "cmake", "--build", "build", target="gfx950")
    assert toolchain("run", "build/language") == "launched on ours\n"
    toolchain("run", "build/package", status=5)
    assert all(b"amdhsa--gfx950" in Path("build", name).read_bytes() for name in ("language", "package"))


def test_a_makefile_for_other_gpus_gets_ours_too(toolchain):
    Path("Makefile").write_text("k: k.cpp\n\t$(ROCM_PATH)/bin/hipcc --amdgpu-target=gfx90a,gfx940 -o $@ $^\n")
    Path("k.cpp").write_text(HIP + "__global__ void k() {}\nint main() {}\n")
    toolchain("run", "make", target="gfx1250")
    assert all(b"amdhsa--" + name in Path("k").read_bytes() for name in (b"gfx90a", b"gfx1250"))


@pytest.mark.parametrize(
    ("triple", "source", "text"),
    [
        ("-target amdgcn-amd-amdhsa", "k.s", "k: s_endpgm\n"),
        ("--target=amdgcn-amd-amdhsa", "k.ll", "define amdgpu_kernel void @k() { ret void }\n"),
    ],
)
def test_a_bundle_is_made_by_hand(toolchain, triple, source, text):
    Path(source).write_text(text)
    toolchain("run", "amdclang", *triple.split(), "-mcpu=gfx942", source, "-o", "k.co")
    assert "s_endpgm" in call("llvm-objdump-22", "-d", "k.co")
    targets = "-targets=host-x86_64-unknown-linux,hip-amdgcn-amd-amdhsa-gfx942"
    toolchain("run", "clang-offload-bundler", "-type=o", targets, "-input=/dev/null", "-input=k.co", "-output=k.hipfb")
    assert b"amdhsa--gfx942" in Path("k.hipfb").read_bytes()


@pytest.mark.parametrize("command", ["amdclang++ a.o", "hipcc a.o", "hipcc --offload-arch=gfx942 a.o", "amdclang a.c"])
def test_openmp_stays_on_the_host(toolchain, command):
    Path("a.c").write_text("int main(void) { return 0; }\n")
    call("gcc", "-c", "a.c")
    assert "omptarget" not in toolchain("run", *command.split(), "-fopenmp", "-###")


def test_the_programs_that_describe_the_machine(toolchain):
    script = "amdgpu-arch; offload-arch; rocm_agent_enumerator -t GPU; hipconfig --platform; rocminfo"
    said = toolchain("run", "sh", "-c", script, target="gfx1250")
    assert said.startswith("gfx1250\n" * 3 + "amdROCk") and "32(0x20)" in said


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("before", [[], ["env", "LD_LIBRARY_PATH=rocm"]])
def test_our_runtime_wins_over_a_real_one(toolchain, tmp_path, tags, before):
    real = [make_runtime(tmp_path / "rocm" / name, "real") for name in ("libhiprtc.so.7", "libamdhip64.so.7")]
    Path("host.c").write_text(HOST)
    call("gcc", "host.c", "-Wl,--no-as-needed", *real, f"-Wl,{tags},-rpath,{tmp_path}/rocm")
    assert call("./a.out") == "launched on real\ncompiled by real\n"
    assert toolchain("run", *before, "./a.out") == "launched on ours\ncompiled by ours\n"


def test_dlopen_finds_ours_by_any_name(toolchain, tmp_path):
    real = make_runtime(tmp_path / "rocm/libamdhip64.so", "real")
    script = f"""import ctypes, os
for name in ("libamdhip64.so.5", os.environ["ROCM_PATH"] + "/lib/libhiprtc.so", "{real}"):
    ctypes.CDLL(name).hipLaunchKernel()"""
    assert toolchain("run", "python3", "-c", script) == "launched on ours\n" * 3


def test_a_users_rocm_is_preferred_if_clang_can_use_it(toolchain, tmp_path):
    ours = Path(toolchain("run", "hipconfig", "--rocmpath"))
    for part in ("include", "amdgcn"):
        shutil.copytree(ours / part, tmp_path / "rocm" / part)
    shutil.move("rocm/include/hip/rocm_hip_fp8.h", "rocm/include/hip/hip_fp8.h")
    version = Path("rocm/include/hip/hip_version.h")
    version.write_text(version.read_text().replace("HIP_VERSION_PATCH ", "HIP_VERSION_PATCH 77 //", 1))
    assert toolchain("run", "hipconfig", "--version", ROCM_PATH="rocm").endswith(".77-0")

    Path("rocm/amdgcn/bitcode/ocml.bc").write_bytes(b"BC\xc0\xde from a later LLVM")
    said = toolchain("run", "hipconfig", "--version", ROCM_PATH="rocm")
    assert "passing over the ROCm in rocm" in said and ".77-0" not in said
    assert "which WAVECAST_ROCM names" in toolchain("build", "main.hip", status=2, WAVECAST_ROCM="rocm")


def test_without_clang_programs_run_and_builds_say_why(toolchain, tmp_path):
    assert "install clang-22" in toolchain("run", "hipcc", "main.hip", status=1, WAVECAST_LLVM=str(tmp_path))


def test_a_programs_shared_arrays_are_noted_while_its_source_fits(toolchain):
    source = """#include <hip/hip_runtime.h>
__device__ int shift;
__global__ void k(float* x) {
  __shared__ float left[SIZE], right[32];
  left[threadIdx.x] = x[0], right[threadIdx.x] = x[1];
  __syncthreads();
  x[threadIdx.x] = left[threadIdx.x + shift] - right[threadIdx.x / 2];
}"""
    Path("k.hip").write_text(source)
    toolchain("run", "hipcc", "-c", "-D", "SIZE=16", "k.hip")
    Path("k.hip").write_text(source.replace("/ 2", "/ 4"))
    assert toolchain("notes", "k.o") == ""
    Path("k.hip").write_text(source)
    assembly = Path(toolchain("notes", "k.o")).read_text()
    assert "lds-array left 128 64 4" in assembly and "lds-in right" in assembly
