#!/usr/bin/env bash
# Installs what is missing on a Debian machine. Usage: tools/setup.sh build|test|lint (each includes the one before).
set -euo pipefail
cd "$(dirname "$0")/.."
level=${1:?usage: tools/setup.sh build|test|lint}

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so nothing is installed for you; README.md lists what the build needs." >&2
  exit 0
fi

# Debian 12's default Boost is too old, and its newer one has the version in its name.
boost=
grep -q '^VERSION_CODENAME=bookworm' /etc/os-release && boost=1.81
packages=(g++ make cmake dpkg-dev file libfmt-dev libyaml-cpp-dev libeigen3-dev clang-22 llvm-22 lld-22 libjs-chart.js
  "libboost$boost-dev" "libboost-json$boost-dev" "libboost-program-options$boost-dev")
[[ $level == build ]] || packages+=(python3-venv python3-dev git time chromium-headless-shell libamdhip64-dev qemu-user
  "$([[ $boost ]] && echo catch2 || echo libcatch2-dev)")
[[ $level != lint ]] || packages+=(clang-format-22 clang-tidy-22 shellcheck)

missing=()
for package in "${packages[@]}"; do
  is_installed "$package" || missing+=("$package")
done
if ((${#missing[@]} > 0)); then
  echo "Installing ${missing[*]}" >&2
  apt_get update
  apt_get install --yes --no-install-recommends "${missing[@]}"
fi

# Debian has no Biome, which lints the pages' scripts and styles.
if [[ $level == lint && ! -x build/biome/bin/biome ]] && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$PWD/build/biome" --channel conda-forge biome=2.4.10 >&2
fi

if [[ $level != build ]] && ! cmp -s tests/requirements.txt .venv/requirements.txt; then
  # PyPI's torch brings gigabytes of CUDA. Without micromamba, the tests that need torch are skipped.
  if command -v micromamba >/dev/null; then
    [[ -d .conda ]] || micromamba create --quiet --yes --prefix "$PWD/.conda" --channel conda-forge python=3.11 pytorch-cpu >&2
    .conda/bin/python -m venv --clear --system-site-packages .venv
  else
    python3 -m venv .venv
  fi
  pip=(.venv/bin/pip install --quiet --disable-pip-version-check)
  "${pip[@]}" --requirement tests/requirements.txt
  "${pip[@]}" --upgrade --no-deps --no-compile --target .venv/oldest triton==3.6.0
  cp tests/requirements.txt .venv/requirements.txt
fi
