#!/usr/bin/env bash
# Builds everything into build/ and runs the tests. Arguments go to ctest. With no GPU the CUDA tests are built and
# then skipped, unless SPARTICLE_REQUIRE_GPU=1.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
need_build_tools
need libboost-test-dev libopenmpi-dev openmpi-bin python3

cmake -S . -B build -G Ninja
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --output-on-failure "$@"
