gshmem_add_layer(gpu SOURCES loader.cpp USES gshmem_support)
add_subdirectory(plugin)

add_library(gshmem-marker MODULE marker.c)
set_target_properties(gshmem-marker PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gshmem)
add_dependencies(gshmem_gpu gshmem-marker)
install(TARGETS gshmem-marker LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gshmem COMPONENT runtime)
