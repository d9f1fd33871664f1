# cmake -DBINDINGS=bindings/fortran -DOUTPUT=file -P fortran_forms.cmake
# Lists how each procedure of the module is called, a line each. It runs the table of the bindings
# with commands of its own, so the manual needs no Fortran compiler.
cmake_minimum_required(VERSION 3.22)

function(add_form form)
  set_property(GLOBAL APPEND_STRING PROPERTY forms "${form}\n")
endfunction()

function(add_types_if_known)
endfunction()

function(arguments)
endfunction()

function(call name words)
  string(REGEX REPLACE ":[a-z_]+" "" words "${words}")
  string(REGEX REPLACE "[ \n]+" ", " words "${words}")
  list(JOIN positional_optionals "|" positional)
  string(REGEX REPLACE ", (${positional})\\?" " [, \\1]" words "${words}")
  string(REGEX REPLACE ", ([a-z_]+)\\?" " [, \\1=]" words "${words}")
  string(REPLACE "] [" "" words "${words}")
  add_form("call gshmem_${name}(${words})")
endfunction()

function(query name argument)
  add_form("gshmem_${name}(${argument})")
endfunction()

include(${BINDINGS}/calls.cmake)

file(STRINGS ${BINDINGS}/gshmem.f90.in written REGEX "^  [a-z].*function gshmem_|^  function gshmem_")
foreach(line IN LISTS written)
  string(REGEX MATCH "gshmem_[a-z_]+\\([a-z, ]*\\)" form "${line}")
  add_form("${form}")
endforeach()

get_property(forms GLOBAL PROPERTY forms)
file(WRITE ${OUTPUT} "${forms}")
