# cmake -DHEADER=gshmem.h -DLIBRARY=file -DNM=nm -P unbound.cmake
# Fails unless the Fortran library calls every function that the header declares.
file(READ ${HEADER} text)
string(REGEX MATCHALL "\nGSHMEM_API [^(;]+\\(" declarations "${text}")
if(NOT declarations)
  message(FATAL_ERROR "${HEADER} declares no function")
endif()
execute_process(COMMAND ${NM} --undefined-only ${LIBRARY} OUTPUT_VARIABLE called
                COMMAND_ERROR_IS_FATAL ANY)

foreach(declaration IN LISTS declarations)
  string(REGEX MATCH "([a-z0-9_]+)\\($" name "${declaration}")
  set(name ${CMAKE_MATCH_1})
  if(NOT called MATCHES " ${name}[@\n]")
    message(SEND_ERROR "${name} has no Fortran binding: add it to bindings/fortran/generator/calls.cpp")
  endif()
endforeach()
