# The plugin links libfabric.so.1, whose symbol versions keep it running with later releases.
find_path(GSHMEM_OFI_INCLUDE_DIR rdma/fabric.h DOC "The folder of rdma/fabric.h")
find_library(GSHMEM_OFI_LIBRARY fabric DOC "libfabric")
if(GSHMEM_OFI_INCLUDE_DIR AND GSHMEM_OFI_LIBRARY)
  file(STRINGS ${GSHMEM_OFI_INCLUDE_DIR}/rdma/fi_endpoint.h have_ofi REGEX "FI_OPT_FI_HMEM_P2P")
endif()
gshmem_part("ofi plugin" have_ofi "libfabric 1.14 or later (GSHMEM_OFI_LIBRARY)")
if(NOT have_ofi)
  return()
endif()

gshmem_add_plugin(ofi endpoint.cpp messenger.cpp survey.cpp wire.cpp)
target_include_directories(gshmem-ofi SYSTEM PRIVATE ${GSHMEM_OFI_INCLUDE_DIR})
target_link_libraries(gshmem-ofi PRIVATE gshmem_nic ${GSHMEM_OFI_LIBRARY})
