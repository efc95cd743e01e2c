// One source for all, since each would spend most of its time on the same headers.

#include "tests/operators/coulomb.hpp"
#include "tests/operators/equilibration.hpp"
#include "tests/operators/neighbors.hpp"
