#pragma once

// CMakeLists.txt reads the project's version from these three lines.
#define SPARTICLE_VERSION_MAJOR 0
#define SPARTICLE_VERSION_MINOR 1
#define SPARTICLE_VERSION_PATCH 0

/// For `#if`: version 1.2.3 is 10203.
#define SPARTICLE_VERSION (SPARTICLE_VERSION_MAJOR * 10000 + SPARTICLE_VERSION_MINOR * 100 + SPARTICLE_VERSION_PATCH)
