#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, or under TSan. Usage: tools/sanitize.sh address|thread [ctest arguments]
set -euo pipefail
cd "$(dirname "$0")/.."
kind=${1:?usage: tools/sanitize.sh address|thread [ctest arguments]}
shift

tools/instrument.sh "$kind"
cmake --build "build-$kind" --parallel "$(nproc)"

# Reports go to files, because many tests expect a command to fail and would take one for that.
reports=$PWD/build-$kind/reports
rm -rf "$reports"
mkdir "$reports"
export ASAN_OPTIONS=log_path=$reports/report
export TSAN_OPTIONS=log_path=$reports/report:suppressions=$PWD/tests/racing_kernels.supp
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
# The OpenMP runtime that torch brings is not instrumented, so TSan takes its threads to race.
export OMP_NUM_THREADS=1
export WAVECAST_SANITIZED=1
status=0
ctest --test-dir "build-$kind" --parallel "$(nproc)" --output-on-failure "$@" || status=$?
if [[ $(ls -A "$reports") ]]; then
  cat "$reports"/*
  status=1
fi
exit "$status"
