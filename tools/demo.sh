#!/usr/bin/env bash
# Installs what is missing, builds, and runs the library's TDM GEMM on gfx1250. Arguments go to `wavecast run`.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh build
cmake -S . -B build -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target wavecast
echo
build/wavecast run gemm_tdm --arch gfx1250 "$@"
