#!/usr/bin/env bash
# Runs libFuzzer on the targets of tests/fuzz/targets, or on those named. Usage: tools/fuzz.sh [SECONDS [TARGET...]]
# SECONDS is for each, 600 by default. The corpus and the finds stay in build-address/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(basename --suffix=.cpp tests/fuzz/targets/*.cpp)

tools/instrument.sh address
cmake --build build-address --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}"

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
status=0
for target in "${targets[@]}"; do
  folder=build-address/fuzz/$target
  [[ -d $folder/corpus ]] || .venv/bin/python tools/fuzz_corpus.py "$target" "$folder/corpus"
  options=(-max_total_time="$seconds" -timeout=10 -malloc_limit_mb=512 -artifact_prefix="$folder/")
  dictionary=tests/fuzz/dictionaries/$target.dict
  [[ ! -f $dictionary ]] || options+=(-dict="$dictionary")
  if "build-address/fuzz_$target" "${options[@]}" "$folder/corpus" 2>"$folder/log"; then
    echo "$target: $(tail -n 1 "$folder/log")"
  else
    grep -v '^#[0-9]' "$folder/log" | tail -n 60
    status=1
  fi
done
exit "$status"
