#!/usr/bin/env bash
# Runs the tests of torch and Triton with other releases from PyPI, each with the Triton that it asks for.
# Usage: tools/validate/torch_releases.sh FOLDER VERSION...
# Each gets an environment of 6 GB in FOLDER, which is why CI does not do this. Build first, with tools/test.sh.
set -euo pipefail
folder=$(realpath "${1:?usage: tools/validate/torch_releases.sh FOLDER VERSION...}")
shift
cd "$(dirname "$0")/../../tests"

for version in "$@"; do
  python=$folder/torch-$version/bin/python
  [[ -x $python ]] || ../.venv/bin/python -m venv "$folder/torch-$version"
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check "torch==$version" numpy pytest pyyaml
  "$python" -c 'import torch, triton; print("torch", torch.__version__, "with Triton", triton.__version__)'
  WAVECAST=$PWD/../build/wavecast "$python" -m pytest -q -p no:cacheprovider --disable-warnings \
    tools/python/test_torch_*.py tools/python/test_triton_*.py
done
