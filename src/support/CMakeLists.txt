gshmem_add_layer(support
  SOURCES log.cpp plugin.cpp settings.cpp settings_syntax.cpp settings_table.cpp signature.cpp
          text.cpp observe/observer.cpp observe/ranges.cpp
  USES ${CMAKE_DL_LIBS} Threads::Threads)
set_source_files_properties(plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS GSHMEM_BIN_TO_LIB="${GSHMEM_BIN_TO_LIB}")

find_path(GSHMEM_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
          PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include DOC "The folder that holds nvtx3/")
gshmem_part("nvtx plugin" GSHMEM_NVTX_INCLUDE_DIR "the headers of NVTX 3 (GSHMEM_NVTX_INCLUDE_DIR)")
if(GSHMEM_NVTX_INCLUDE_DIR)
  gshmem_add_plugin(nvtx observe/nvtx.cpp)
  target_include_directories(gshmem-nvtx SYSTEM PRIVATE ${GSHMEM_NVTX_INCLUDE_DIR})
  target_link_libraries(gshmem-nvtx PRIVATE ${CMAKE_DL_LIBS})
endif()
