set(libraries support_standard support_workloads)
sparticle_add_tests(dynamics BOTH dynamics.cpp temperature.cpp HOST_LIBRARIES ${libraries} CUDA_LIBRARIES ${libraries})
