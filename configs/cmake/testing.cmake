# What a project that uses backtick gets, by find_package or as a subfolder: see docs/installing.md.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

# Defines backtick::backtick. `prefix` has the library and the headers.
function(_backtick_import_library prefix program)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/flags.cmake")
  # A property without a target's name is that of whichever target is being built.
  set(races "$<TARGET_PROPERTY:BACKTICK_RACES>")
  set(is_clang "$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>")
  set(has_races "$<NOT:$<STREQUAL:${races},NOWHERE>>")
  set(compile_flags ${backtick_compile_flags}
    "$<$<AND:${has_races},${is_clang}>:${backtick_clang_race_flags}>"
    "$<$<AND:${has_races},$<NOT:${is_clang}>>:${backtick_gcc_race_flags}>")
  set(link_flags ${backtick_link_flags}
    "SHELL:-Xlinker \"${backtick_supervisor_flag}${program}\""
    "$<$<STREQUAL:${races},EVERYWHERE>:${backtick_every_task_flag}>")
  add_library(backtick::backtick STATIC IMPORTED ${ARGN})
  set_target_properties(backtick::backtick PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libbacktick.a"
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_COMPILE_OPTIONS "${compile_flags}"
    INTERFACE_LINK_OPTIONS "${link_flags}"
    INTERFACE_LINK_LIBRARIES "${backtick_libraries}")
endfunction()

# The arguments as CMake source text.
function(_backtick_quote result)
  set(text "")
  foreach(word IN LISTS ARGN)
    string(APPEND text " [==[${word}]==]")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# CTest asks the program for its tests each time that it starts, so a new script needs no build.
function(_backtick_register name scripts flags properties)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}.backtick")
  _backtick_quote(discover "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/discover.cmake")
  _backtick_quote(call ${name} "$<TARGET_FILE:backtick::program>" "$<TARGET_FILE:${name}>"
    FOLDER "${CMAKE_CURRENT_BINARY_DIR}" SCRIPTS ${scripts} FLAGS ${flags} PROPERTIES ${properties})
  set(content "include(${discover})\n_backtick_discover(${call})\n")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    file(GENERATE OUTPUT "${stem}-$<LOWER_CASE:$<CONFIG>>.cmake" CONTENT "${content}")
    file(WRITE "${stem}.cmake"
      "string(TOLOWER \"\${CTEST_CONFIGURATION_TYPE}\" configuration)\n"
      "string(CONCAT path [==[${stem}-]==] \"\${configuration}.cmake\")\n"
      "include(\"\${path}\" OPTIONAL RESULT_VARIABLE found)\n"
      "if(NOT found)\n  add_test(${name} NOT_AVAILABLE)\nendif()\n")
  else()
    file(GENERATE OUTPUT "${stem}.cmake" CONTENT "${content}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()

function(backtick_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "RACES;NO_RACES" ""
    "SOURCES;LIBRARIES;SCRIPTS;FLAGS;PROPERTIES")
  if(given_RACES AND given_NO_RACES)
    message(FATAL_ERROR "backtick_add_test(${name}): give RACES or NO_RACES, not both")
  endif()
  add_executable(${name} ${given_UNPARSED_ARGUMENTS} ${given_SOURCES})
  target_link_libraries(${name} PRIVATE ${given_LIBRARIES} backtick::backtick)
  # CMake keeps the first of two equal options. This way the project's own come later, and win.
  get_target_property(options backtick::backtick INTERFACE_COMPILE_OPTIONS)
  target_compile_options(${name} PRIVATE "${options}")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  if(given_RACES)
    set_target_properties(${name} PROPERTIES BACKTICK_RACES EVERYWHERE)
  elseif(given_NO_RACES)
    set_target_properties(${name} PROPERTIES BACKTICK_RACES NOWHERE)
  endif()

  set(scripts "")
  foreach(path IN LISTS given_SCRIPTS)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND scripts "${path}")
  endforeach()
  # Tests run in the build tree, where backtick would not see the project's profile.
  foreach(folder "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}")
    if(EXISTS "${folder}/backtick.yaml")
      list(PREPEND given_FLAGS --config "${folder}/backtick.yaml")
      break()
    endif()
  endforeach()
  _backtick_register(${name} "${scripts}" "${given_FLAGS}" "${given_PROPERTIES}")
endfunction()
