# Enables Fortran where there is a compiler that can pass C descriptors, and sets GSHMEM_HAS_FORTRAN.
option(GSHMEM_FORTRAN "Build the Fortran module" ON)

set(GSHMEM_HAS_FORTRAN FALSE)
if(GSHMEM_FORTRAN AND GSHMEM_RUNS_HERE)
  if(NOT CMAKE_Fortran_COMPILER AND NOT DEFINED ENV{FC})
    # CMake does not look for the versioned names, which are all that some machines have.
    find_program(GSHMEM_GFORTRAN NAMES gfortran gfortran-15 gfortran-14 gfortran-13 gfortran-12)
    if(GSHMEM_GFORTRAN)
      set(CMAKE_Fortran_COMPILER ${GSHMEM_GFORTRAN} CACHE FILEPATH "Fortran compiler" FORCE)
    endif()
  endif()
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    set(GSHMEM_HAS_FORTRAN TRUE)
  endif()
endif()

if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  if(CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 12) # whose descriptors lose kinds and strides
    set(GSHMEM_HAS_FORTRAN FALSE)
  endif()
  # The module passes every kind, not only those that C names. Exact results are compared exactly.
  set(warnings -Wall -Wextra -Wno-c-binding-type -Wno-compare-reals
      $<$<BOOL:${GSHMEM_WERROR}>:-Werror>)
  add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:${warnings}>")
endif()
gshmem_part("Fortran module" GSHMEM_HAS_FORTRAN
            "gfortran 12 or flang 19, and a native build or an emulator")

# Each MPI whose modules this compiler can read joins GSHMEM_FORTRAN_MPIS, and gets the interface
# target gshmem_FAMILY_fortran. The wrapper is only asked for flags: its own compiler may be absent.
function(gshmem_find_fortran_mpi family library)
  string(TOUPPER GSHMEM_${family} prefix)
  find_program(${prefix}_MPIFC NAMES mpifort.${family} mpifort DOC "The mpifort of ${family}")
  gshmem_ask_mpi_wrapper(${${prefix}_MPIFC})
  if(NOT ";${flags}" MATCHES ";-l${library}") # a plain mpifort may be of either family
    return()
  endif()

  include(CheckFortranSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${folders})
  set(CMAKE_REQUIRED_LIBRARIES ${flags})
  check_fortran_source_compiles("use mpi_f08\ncall MPI_Init()\nend" ${prefix}_F08 SRC_EXT f90)
  if(${prefix}_F08)
    list(JOIN flags " " flags)
    add_library(gshmem_${family}_fortran INTERFACE)
    target_include_directories(gshmem_${family}_fortran INTERFACE ${folders})
    target_link_libraries(gshmem_${family}_fortran INTERFACE "${flags}")
    set(GSHMEM_FORTRAN_MPIS ${GSHMEM_FORTRAN_MPIS} ${family} PARENT_SCOPE)
  endif()
endfunction()

set(GSHMEM_FORTRAN_MPIS "")
if(GSHMEM_HAS_FORTRAN)
  gshmem_find_fortran_mpi(openmpi mpi_usempif08)
  gshmem_find_fortran_mpi(mpich "mpi(ch)?fort")
endif()
gshmem_part("Fortran stencil example" GSHMEM_FORTRAN_MPIS "the Fortran module and MPI's mpi_f08")
