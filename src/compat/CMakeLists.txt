# What the layers for other libraries' programs share. Each links a copy of its own.
add_library(gshmem_compat STATIC mpi.cpp process_exit.cpp)
target_link_libraries(gshmem_compat PUBLIC gshmem Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(gshmem_compat PUBLIC ${PROJECT_SOURCE_DIR}/src)
