#!/usr/bin/env bash
# Checks the format of all C++, lints and type-checks the Python, then runs clang-tidy.
# Usage: scripts/lint.sh [SOURCE...]
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t code < <(find include programs support tests examples benchmarks integrations -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' | sort)
clang-format-22 --dry-run --Werror "${code[@]}"

if [ $# -eq 0 ]; then
  ruff check --quiet --no-cache .
  mypy --strict --cache-dir=/dev/null scripts
  mypy --config-file integrations/openmm/pyproject.toml integrations/openmm/{python,benchmark.py}
fi

# Each source is read once: as CUDA where there is a toolkit, since that sees both back ends.
flags=(-std=c++20 -I. -Iinclude -fopenmp -DPROGRAMS_REAL=float -DSPARTICLE_SOURCE_DIR='"."'
       -DPROGRAMS_NETCDF_LIBRARY='"libnetcdf.so"' -DPLUGIN_MODULE=_cpu -DPLUGIN_REAL=float -DPLUGIN_SUMMATION=fast_sums)
if command -v mpicxx >/dev/null; then
  flags+=(-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
  for word in $(mpicxx -show); do
    if [[ $word == -I* ]]; then flags+=(-isystem "${word#-I}"); fi
  done
fi
# The OpenMM plugin needs the headers of two Python packages.
openmm=$(python3 -c 'from openmm import version; print(version.openmm_library_path)')/../include
flags+=(-isystem "$openmm" -isystem "$openmm/openmm/cpu" -isystem "$openmm/openmm/cuda"
        -isystem "$openmm/openmm/reference"
        -isystem "$(python3 -m nanobind --include_dir)"
        -isystem "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')")
if nvcc=$(command -v nvcc); then
  cuda=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
  read -r major minor build < <(nvcc --version | sed -n 's/.*, V\([0-9]*\)\.\([0-9]*\)\.\([0-9]*\).*/\1 \2 \3/p')
  flags+=(-x cuda --cuda-host-only --cuda-path="$cuda" --cuda-gpu-arch=sm_90 -isystem "$cuda/include/cccl"
          -Wno-unknown-cuda-version -D__CUDACC_VER_MAJOR__="$major" -D__CUDACC_VER_MINOR__="$minor"
          -D__CUDACC_VER_BUILD__="$build")
  sources='\.(cpp|cu)$'
else
  sources='\.cpp$'
  mapfile -t code < <(printf '%s\n' "${code[@]}" | grep -v /cuda/)
fi
[ $# -gt 0 ] && code=("$@")
printf '%s\n' "${code[@]}" | grep -E "$sources" | xargs -P "$(nproc)" -I{} clang-tidy-22 --quiet {} -- "${flags[@]}"
