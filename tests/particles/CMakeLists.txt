sparticle_add_tests(packing BOTH packing.cpp)
