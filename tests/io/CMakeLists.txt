sparticle_add_tests(io HOST matrices.cpp systems.cpp)

find_package(nlohmann_json REQUIRED)
add_executable(dump_system dump_system.cpp)
target_link_libraries(dump_system PRIVATE sparticle_support nlohmann_json::nlohmann_json)
sparticle_add_reference_check(formats formats)
