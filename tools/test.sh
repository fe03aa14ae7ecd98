#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh test
cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DWAVECAST_TESTS=ON -DPython3_EXECUTABLE="$PWD/.venv/bin/python" \
  --log-level=WARNING
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure "$@"
