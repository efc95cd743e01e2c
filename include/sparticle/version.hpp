#pragma once

// CMakeLists.txt reads the project's version from these three lines.
#define SPARTICLE_VERSION_MAJOR 0
#define SPARTICLE_VERSION_MINOR 1
#define SPARTICLE_VERSION_PATCH 0
