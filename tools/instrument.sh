#!/usr/bin/env bash
# Configures build-address or build-thread with clang. Usage: tools/instrument.sh address|thread
# The first has UBSan too, and serves the fuzzers as well as the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  address) options=("-DWAVECAST_SANITIZE=address,undefined" -DWAVECAST_FUZZ=ON) ;;
  thread) options=(-DWAVECAST_SANITIZE=thread) ;;
  *)
    echo "the sanitizer is address or thread, not '${1:-}'" >&2
    exit 2
    ;;
esac
tools/setup.sh sanitize
cmake -S . -B "build-$1" -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -DWAVECAST_TESTS=ON \
  -DPython3_EXECUTABLE="$PWD/.venv/bin/python" "${options[@]}" --log-level=WARNING
