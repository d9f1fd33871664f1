# Finds the MPIs through their compiler wrappers, since FindMPI can hold only one at a time.

# Sets `folders` to the include folders of a compiler wrapper, `macros` to its -D options, and
# `flags` to its linker flags.
function(gshmem_ask_mpi_wrapper wrapper)
  execute_process(COMMAND ${wrapper} -show OUTPUT_VARIABLE shown ERROR_QUIET)
  separate_arguments(flags UNIX_COMMAND "${shown}")
  set(folders ${flags})
  list(FILTER folders INCLUDE REGEX "^-I.")
  list(TRANSFORM folders REPLACE "^-I" "")
  set(macros ${flags})
  list(FILTER macros INCLUDE REGEX "^-DMPI")
  set(macros "${macros}" PARENT_SCOPE)
  list(FILTER flags INCLUDE REGEX "^-(l|L|Wl,|pthread)")
  set(folders "${folders}" PARENT_SCOPE)
  set(flags "${flags}" PARENT_SCOPE)
endfunction()

# Keeps the flags of one family in the interface targets gshmem_FAMILY_headers and gshmem_FAMILY.
# Its mpi.h defines `macro`. The standard ABI has none, but a wrapper of its own.
function(gshmem_find_mpi family label macro)
  string(TOUPPER GSHMEM_${family}_MPICC wrapper)
  set(names mpicc_abi)
  if(macro)
    set(names mpicc.${family} mpicc)
  endif()
  find_program(${wrapper} NAMES ${names} DOC "The C compiler wrapper of ${label}")
  if(NOT ${wrapper})
    return()
  endif()
  gshmem_ask_mpi_wrapper(${${wrapper}})
  find_file(header mpi.h PATHS ${folders} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES}
            NO_DEFAULT_PATH NO_CACHE)
  if(header)
    file(STRINGS ${header} is_of_family REGEX "^#define +${macro}[ \t]")
  endif()
  if(macro AND NOT is_of_family)  # a plain mpicc may be of either
    unset(${wrapper} CACHE)
    return()
  endif()
  add_library(gshmem_${family}_headers INTERFACE)
  target_include_directories(gshmem_${family}_headers SYSTEM INTERFACE ${folders})
  target_compile_definitions(gshmem_${family}_headers INTERFACE
                             OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX ${macros})
  list(JOIN flags " " flags)
  add_library(gshmem_${family} INTERFACE)
  target_link_libraries(gshmem_${family} INTERFACE gshmem_${family}_headers "${flags}")
endfunction()
