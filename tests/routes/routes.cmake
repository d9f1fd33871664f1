# Runs tests on the routes of on_route.sh.

set(GSHMEM_WIRE_ROUTES two-sided one-sided mixed mixed-rdma mixed-nic)
set(GSHMEM_ROUTES ${GSHMEM_WIRE_ROUTES} openmpi mpich)
set(GSHMEM_OFI_ROUTES ofi ofi-cxi ofi-efa ofi-nic)
option(GSHMEM_FULL_OFI "Run every test of the routes over libfabric too" OFF)
if(GSHMEM_FULL_OFI AND GSHMEM_LONG_TESTS AND TARGET gshmem-ofi)
  list(APPEND GSHMEM_ROUTES ${GSHMEM_OFI_ROUTES})
endif()
set(GSHMEM_ON_ROUTE ${CMAKE_CURRENT_LIST_DIR}/on_route.sh)

# The launcher for a route, or "none".
function(gshmem_route_launcher result route)
  string(REGEX MATCH "^(openmpi|mpich)" family ${route})
  string(TOUPPER GSHMEM_${family}_MPICC wrapper)
  set(launcher none)
  if(NOT family)
    set(launcher $<TARGET_FILE:gshmem-run>)
  # MPI's own threads and memory hooks upset the thread sanitizer.
  elseif(TARGET gshmem-${family} AND (family STREQUAL mpich OR TARGET gshmem-pmix)
         AND NOT GSHMEM_SANITIZE MATCHES thread)
    string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" launcher ${${wrapper}})
  endif()
  set(${result} ${launcher} PARENT_SCOPE)
endfunction()

# gshmem_add_route_tests(NAME TARGET PES n [ROUTES route...] [ARGS word...] [ENV name=value...]
#                        [GPU_LABEL label])
# Adds route.ROUTE.NAME for each route, by default all, on the test GPU driver. With GPU_LABEL it
# also runs on the machine's own GPU, over the test wire and each MPI, as
# LABEL.route.ROUTE.NAME.
function(gshmem_add_route_tests name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "PES;GPU_LABEL" "ROUTES;ARGS;ENV")
  if(NOT arg_ROUTES)
    set(arg_ROUTES ${GSHMEM_ROUTES})
  endif()
  set(job ${arg_PES} $<TARGET_FILE:${target}> ${arg_ARGS})
  foreach(route IN LISTS arg_ROUTES)
    gshmem_route_launcher(launcher ${route})
    gshmem_add_test(route.${route}.${name} COMMAND ${GSHMEM_ON_ROUTE} ${route} ${launcher} ${job}
      ENV GSHMEM_GPU_DRIVER=test GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR} ${arg_ENV})
  endforeach()
  if(NOT arg_GPU_LABEL)
    return()
  endif()
  # A container with a GPU may lack the right to make namespaces, or an MPI.
  foreach(route mixed openmpi-local mpich-local)
    gshmem_route_launcher(launcher ${route})
    gshmem_add_test(${arg_GPU_LABEL}.route.${route}.${name} LABELS ${arg_GPU_LABEL}
      COMMAND ${GSHMEM_ON_ROUTE} ${route} ${launcher} ${job}
      ENV TEST_NEEDS_GPU=1 GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR} ${arg_ENV})
  endforeach()
endfunction()
