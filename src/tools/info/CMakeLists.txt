add_executable(gshmem-info main.cpp)
target_compile_definitions(gshmem-info PRIVATE GSHMEM_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(gshmem-info PRIVATE gshmem gshmem_bootstrap gshmem_gpu)
gshmem_install_tool(gshmem-info)
