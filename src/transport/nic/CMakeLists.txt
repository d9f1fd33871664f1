# It takes only the headers from hwloc, and loads the library where a node has several NICs.
gshmem_add_layer(nic SOURCES locality.cpp USES gshmem_support)
set_target_properties(gshmem_nic PROPERTIES EXCLUDE_FROM_ALL ON)

find_path(GSHMEM_HWLOC_INCLUDE_DIR hwloc.h DOC "The folder of hwloc.h")
gshmem_part("choice of the nearest NIC" GSHMEM_HWLOC_INCLUDE_DIR
            "the headers of hwloc 2 (GSHMEM_HWLOC_INCLUDE_DIR)")
if(GSHMEM_HWLOC_INCLUDE_DIR)
  target_include_directories(gshmem_nic SYSTEM PRIVATE ${GSHMEM_HWLOC_INCLUDE_DIR})
  target_compile_definitions(gshmem_nic PRIVATE GSHMEM_HAS_HWLOC)
endif()
