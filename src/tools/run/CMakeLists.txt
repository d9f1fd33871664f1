add_executable(gshmem-run binding.cpp children.cpp group_witness.cpp main.cpp mps.cpp
               server.cpp supervisor.cpp)
target_link_libraries(gshmem-run PRIVATE gshmem_bootstrap)
gshmem_install_tool(gshmem-run)
