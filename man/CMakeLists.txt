# The manual is laid out in the build tree as it is installed, so `man -M build/man` reads it.
set(manual ${CMAKE_CURRENT_BINARY_DIR})
set(generated "")

file(GLOB written CONFIGURE_DEPENDS *.[1-9])
foreach(page IN LISTS written)
  string(REGEX MATCH ".$" section ${page})
  cmake_path(GET page FILENAME name)
  configure_file(${page} ${manual}/man${section}/${name} COPYONLY)
endforeach()

# These pages of docs/ are pages of section 7 too.
set(concepts cpp.md:gshmem_cpp device.md:gshmem_device gda.md:gshmem_gda
             memory-model.md:gshmem_memory_model network.md:gshmem_transports verbs.md:gshmem_verbs)

find_program(GSHMEM_AWK NAMES awk mawk gawk)
gshmem_part("manual pages of the functions and concepts" GSHMEM_AWK "awk")
if(GSHMEM_AWK)
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(bindings ${PROJECT_SOURCE_DIR}/bindings/fortran)
  file(STRINGS gshmem.7 heading REGEX "^.TH")
  string(REGEX MATCH "[0-9]+-[0-9]+-[0-9]+" date "${heading}")
  set(awk ${GSHMEM_AWK} -v date=${date} -v folder=. -v source=${here} -f ${here}/roff.awk)

  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/c/gshmem*.h)
  file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
  add_custom_command(OUTPUT functions.stamp
    COMMAND ${CMAKE_COMMAND} -E rm -rf man3
    COMMAND ${CMAKE_COMMAND} -E make_directory man3
    COMMAND ${CMAKE_COMMAND} -DBINDINGS=${bindings} -DOUTPUT=fortran_forms.txt
            -P ${here}/fortran_forms.cmake
    COMMAND ${awk} -f ${here}/read_headers.awk -f ${here}/function_pages.awk
            fortran_forms.txt ${headers}
    COMMAND ${CMAKE_COMMAND} -E touch functions.stamp
    DEPENDS roff.awk read_headers.awk function_pages.awk fortran_forms.cmake gshmem_fortran.7.in
            ${bindings}/calls.cmake ${bindings}/gshmem.f90.in ${headers} ${examples}
    COMMENT "Generating the manual pages of the functions" VERBATIM)
  list(APPEND generated functions.stamp)

  list(JOIN concepts " " all_concepts)
  foreach(concept IN LISTS concepts)
    string(REGEX MATCH "(.*):(.*)" concept ${concept})
    set(text ${PROJECT_SOURCE_DIR}/docs/${CMAKE_MATCH_1})
    set(page man7/${CMAKE_MATCH_2}.7)
    add_custom_command(OUTPUT ${page}
      COMMAND ${awk} -f ${here}/markdown_page.awk -v "pages=${all_concepts}" ${text} > ${page}
      DEPENDS roff.awk markdown_page.awk ${text} VERBATIM)
    list(APPEND generated ${page})
  endforeach()
endif()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(runs_here TRUE)
  add_executable(gshmem-settings-page settings_page.cpp)
  target_link_libraries(gshmem-settings-page PRIVATE gshmem_support)
  set_target_properties(gshmem-settings-page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${manual})
  add_custom_command(OUTPUT man5/gshmem.conf.5
    COMMAND ${CMAKE_COMMAND} -E make_directory man5
    COMMAND gshmem-settings-page ${CMAKE_CURRENT_SOURCE_DIR}/gshmem.conf.5.in man5/gshmem.conf.5
    DEPENDS gshmem-settings-page gshmem.conf.5.in VERBATIM)
  list(APPEND generated man5/gshmem.conf.5)
endif()
gshmem_part("manual page of the settings" runs_here "a native build or an emulator")

add_custom_target(gshmem-manual ALL DEPENDS ${generated})
foreach(section 1 3 5 7)
  install(DIRECTORY ${manual}/man${section} TYPE MAN COMPONENT manual OPTIONAL)
endforeach()

include(html.cmake)
