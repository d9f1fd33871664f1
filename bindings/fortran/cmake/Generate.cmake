# The commands that calls.cmake is written in. They fill in gshmem.f90.in and src/entries.cpp.in.
include(CheckFortranSourceCompiles)

function(emit part)
  math(EXPR last "${ARGC} - 1")
  foreach(line RANGE 1 ${last})
    set_property(DIRECTORY APPEND_STRING PROPERTY generated_${part} "${ARGV${line}}\n")
  endforeach()
endfunction()

# Makes NAME public and gives a name for one more of its specifics.
function(add_specific name result)
  get_property(known DIRECTORY PROPERTY specifics_${name})
  if(NOT known)
    emit(publics "  public :: gshmem_${name}")
  endif()
  list(LENGTH known number)
  set(${result} gshmem_f_${name}_${number} PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY specifics_${name} ${name})
endfunction()

function(add_types_if_known list)
  string(MAKE_C_IDENTIFIER "GSHMEM_FORTRAN_HAS_${ARGV1}" known)
  set(CMAKE_REQUIRED_QUIET ON)
  check_fortran_source_compiles("${ARGV1} :: x\nend" ${known} SRC_EXT f90)
  if(${known})
    set(${list} ${${list}} ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

function(arguments fortran cxx)
  foreach(name IN LISTS ARGN)
    set(fortran_${name} "${fortran}" PARENT_SCOPE)
    set(cxx_${name} "${cxx}" PARENT_SCOPE)
  endforeach()
endfunction()

# Puts the keyword enforcer before the first argument that is not to be given by position.
function(enforce_keywords name list)
  list(JOIN positional_optionals "|" positional)
  set(by_keyword ${${list}})
  list(FILTER by_keyword INCLUDE REGEX "\\?$")
  list(FILTER by_keyword EXCLUDE REGEX "^(${positional})[:?]")
  set(by_position ${${list}})
  list(REMOVE_ITEM by_position ${by_keyword})
  set(in_order ${by_position} ${by_keyword})
  if(NOT "${in_order}" STREQUAL "${${list}}")
    message(FATAL_ERROR "gshmem_${name}: the row must end with ${by_keyword}")
  endif()
  set(${list} ${by_position} keywords_only? ${by_keyword} PARENT_SCOPE)
endfunction()

# One specific. `prologue` is C++ that runs before the expression.
function(specific name words prologue expression)
  add_specific(${name} symbol)
  foreach(word IN LISTS words)
    string(REGEX MATCH "^([a-z_]+):?([a-z_]*)(\\??)$" word ${word})
    set(dummy ${CMAKE_MATCH_1})
    set(like ${CMAKE_MATCH_2})
    if(NOT like)
      set(like ${dummy})
    endif()
    if(NOT DEFINED fortran_${like})
      message(FATAL_ERROR "gshmem_${name}: no arguments() row says how to pass ${like}")
    endif()
    set(declaration "${fortran_${like}}")
    set(reference "&")
    if(CMAKE_MATCH_3)
      string(APPEND declaration ", optional")
      set(reference "*")
    endif()
    list(APPEND dummies ${dummy})
    string(APPEND declarations "      ${declaration} :: ${dummy}\n")
    if("${cxx_${like}}" STREQUAL "Array")
      list(APPEND parameters "CFI_cdesc_t* ${dummy}_descriptor")
      string(APPEND prologue "  const Array ${dummy}(${dummy}_descriptor, \"${dummy}\");\n")
    elseif(dummy STREQUAL "keywords_only")
      list(APPEND parameters "${cxx_${like}}${reference} /*${dummy}*/")
    else()
      list(APPEND parameters "${cxx_${like}}${reference} ${dummy}")
    endif()
  endforeach()
  list(GET dummies 0 first)
  list(JOIN dummies ", " dummies)
  list(JOIN parameters ", " parameters)
  set(dummies "( &\n        ${dummies}, stat, errmsg)")
  string(APPEND declarations "      integer(c_int), intent(out), optional :: stat\n"
         "      character(kind=c_char, len=*), intent(inout), optional :: errmsg")
  set(body "    subroutine ${symbol}${dummies} bind(C)\n      import\n${declarations}\n    end subroutine")

  # With gfortran, a Fortran procedure stands before each one that takes a pointer. Else it leaves
  # a new pointer's type and rank unset, and -std=f2018 rejects the module for its logical kinds.
  if(compiler STREQUAL "gfortran" AND words MATCHES ":(new|old)_pointer")
    # gfortran 12 crashes when it passes an optional string on to a bind(C) one.
    string(REPLACE "character(kind=c_char, len=*)" "type(*), dimension(..)" body "${body}")
    emit(procedures
      "  subroutine ${symbol}_typed${dummies}" "${declarations}"
      "    interface" "${body}" "    end interface"
      "    call ${symbol}${dummies}"
      "  end subroutine\n")
    set(body "    module procedure ${symbol}_typed")
  endif()
  emit(interfaces "  interface gshmem_${name}" "${body}" "  end interface\n")
  emit(entries
    "GSHMEM_API void ${symbol}(${parameters}, int* stat, CFI_cdesc_t* errmsg) {"
    "${prologue}  report(\"gshmem_${name}\", ${first}, stat, errmsg, [&] { return ${expression}; });"
    "}\n")
endfunction()

function(call name words expression)
  string(REGEX MATCHALL "[^ \n]+" words "${words}")
  enforce_keywords(${name} words)
  specific(${name} "${words}" "" "${expression}")
  list(POP_FRONT words first)
  list(PREPEND words job)
  if(first STREQUAL "ctx")
    specific(${name} "${words}" "  auto* const ctx = gshmem_default_ctx(job);\n" "${expression}")
  elseif(first MATCHES "^(team|parent)(:team)?$")
    specific(${name} "${words}" "  auto* const ${CMAKE_MATCH_1} = gshmem_world(job);\n"
             "${expression}")
  endif()
endfunction()

function(query name argument result)
  add_specific(${name} symbol)
  set(c_name ${name})
  if(ARGN)
    set(c_name ${ARGN})
  endif()
  if(result STREQUAL "integer")
    set(type "integer(c_int)")
    set(c_type ${type})
  else()
    set(type "type(gshmem_${result})")
    set(c_type "type(c_ptr)")
    set(component "%handle")
  endif()
  emit(interfaces
    "  interface gshmem_${name}"
    "    module procedure ${symbol}"
    "  end interface\n")
  emit(procedures
    "  pure ${type} function ${symbol}(${argument}) result(answer)"
    "    type(gshmem_${argument}), intent(in) :: ${argument}"
    "    interface"
    "      pure ${c_type} function from_c(handle) bind(C, name='gshmem_${c_name}')"
    "        import"
    "        type(c_ptr), value :: handle"
    "      end function"
    "    end interface"
    "    answer${component} = from_c(${argument}%handle)"
    "  end function\n")
endfunction()

# The header's numbers. Fortran needs no name for a type or an atomic operation.
function(copy_constants header)
  file(STRINGS ${header} lines REGEX "^(#define|  )? ?GSHMEM_[A-Z0-9_]+ (= )?\\(?-?[0-9]")
  foreach(line IN LISTS lines)
    if(line MATCHES "GSHMEM_(TYPE|ATOMIC)_")
      continue()
    elseif(line MATCHES "(GSHMEM_[A-Z0-9_]+) [= (]*(-?[0-9]+)[), ]*(/\\*|$)")
      emit(constants
        "  integer(c_int), parameter, public :: ${CMAKE_MATCH_1} = ${CMAKE_MATCH_2}")
    else()
      message(FATAL_ERROR "The Fortran module can copy only decimal constants, not: ${line}")
    endif()
  endforeach()
endfunction()

# Writes gshmem.f90 and entries.cpp into the current build folder.
function(generate_binding header)
  copy_constants(${header})
  include(${CMAKE_CURRENT_SOURCE_DIR}/calls.cmake)
  foreach(part constants publics interfaces procedures entries)
    get_property(${part} DIRECTORY PROPERTY generated_${part})
  endforeach()
  configure_file(gshmem.f90.in gshmem.f90 @ONLY)
  configure_file(src/entries.cpp.in entries.cpp @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
endfunction()
