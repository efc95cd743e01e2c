#!/usr/bin/env bash
# Installs the OpenMM plugin as a user would, into a fresh virtual environment outside the checkout, and tests it there.
# Usage: scripts/test-openmm.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
need g++ libfftw3-dev python3-venv python3-dev

if [ -d ../shared/data/proteins ]; then export SPARTICLE_REFERENCE_DATA=${SPARTICLE_REFERENCE_DATA:-$PWD/../shared}; fi
plugin=$PWD/integrations/openmm
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
python3 -m venv .
install=(--config-settings cmake.define.SPARTICLE_WERROR=ON pytest "$plugin")
if has_gpu; then
  install+=("openmm[cuda$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')]")
else
  # No kernel can run here, so nvcc need only check them.
  export NVCC_APPEND_FLAGS='-fdevice-syntax-only -Xcompiler=-O0'
fi
bin/pip install --quiet --no-compile "${install[@]}"
bin/python -B -m pytest --quiet -p no:cacheprovider "$plugin/tests" "$@"
