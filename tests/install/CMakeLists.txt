gshmem_add_test(layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${PROJECT_SOURCE_DIR}/src)

# A sanitized library has other dependencies and constructors, and plain programs cannot link it.
if(GSHMEM_SANITIZE)
  return()
endif()

set(environment
  BUILD=${PROJECT_BINARY_DIR} SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch CMAKE=${CMAKE_COMMAND}
  PREFIX=${CMAKE_INSTALL_PREFIX} LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION}
  CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR})
foreach(check install_and_move pkg_config find_package headers headers_clang symbols
              every_symbol_links names dependencies constructors manual manual_of_functions
              manual_lint subproject plugin_source packaging every_file_is_packaged)
  gshmem_add_test(install.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check}
                  ENV ${environment})
  if(check STREQUAL "install_and_move")
    set_tests_properties(install.${check} PROPERTIES FIXTURES_SETUP installed)
  else()
    set_tests_properties(install.${check} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endforeach()

# Never built here. It gives clang-tidy a command for the file.
add_executable(consumer-ring EXCLUDE_FROM_ALL consumer/ring.cpp)
target_link_libraries(consumer-ring PRIVATE gshmem)
