# With GSHMEM_QUICK_BUILD, targets share precompiled standard headers, which are half the work of a
# small file. A precompiled header serves only targets that have the same options.

# The options of a target that matter here: the standard, the visibility, and all but the warnings.
function(gshmem_code_options result target)
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "-W")
  get_property(standard TARGET ${target} PROPERTY CXX_STANDARD)
  get_property(visibility TARGET ${target} PROPERTY CXX_VISIBILITY_PRESET)
  set(${result} "${standard};${visibility};${options}" PARENT_SCOPE)
endfunction()

function(gshmem_reuse_headers owner folder)
  gshmem_code_options(wanted ${owner})
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets ${owner})
  foreach(target IN LISTS targets)
    gshmem_code_options(options ${target})
    get_target_property(sources ${target} SOURCES)
    if(options STREQUAL wanted AND sources MATCHES "[.](cpp|hip)(;|$)"
       AND NOT sources MATCHES "[.]c(;|$)") # CMake would want a header for C too
      set_target_properties(${target} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM ${owner})
    endif()
  endforeach()
  get_property(folders DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(subfolder IN LISTS folders)
    gshmem_reuse_headers(${owner} ${subfolder})
  endforeach()
endfunction()

# gshmem_precompile_headers(NAME): for the targets that this folder and those below it have so far.
function(gshmem_precompile_headers owner)
  if(NOT GSHMEM_QUICK_BUILD)
    return()
  endif()
  file(CONFIGURE OUTPUT ${owner}.cpp CONTENT "")
  add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${owner}.cpp)
  foreach(header algorithm array atomic chrono condition_variable deque fstream functional list map
                 memory mutex numeric optional set span sstream string thread vector)
    target_precompile_headers(${owner} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
  gshmem_reuse_headers(${owner} ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
