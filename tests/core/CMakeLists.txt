sparticle_add_tests(core BOTH memory.cpp HOST geometry.cpp CUDA streams.cu)
