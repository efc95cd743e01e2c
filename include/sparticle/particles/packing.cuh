#pragma once

// Packing on the GPU.

#include <sparticle/core/detail/loops.cuh>
#include <sparticle/core/detail/scan.cuh>
#include <sparticle/particles/packing.hpp>
