sparticle_add_tests(fft HOST butterflies.cpp CUDA grids.cu CUDA_LIBRARIES $<TARGET_NAME_IF_EXISTS:sparticle::pme>)
