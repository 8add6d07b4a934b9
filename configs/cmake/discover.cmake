# Read by CTest as it starts: adds a test for each BT_TEST and each script of a program.
cmake_policy(VERSION 3.21)

# The functions below read the variables of _backtick_discover.
function(_backtick_add title)
  add_test("${title}" "${backtick}" run "${program}" --out "${given_FOLDER}/.backtick"
    ${given_FLAGS} ${ARGN})
  set_tests_properties("${title}" PROPERTIES WORKING_DIRECTORY "${given_FOLDER}"
    ${given_PROPERTIES})
endfunction()

# Sets `listing`, and `places` to the indexes of its tests. What cannot be listed becomes one test
# that runs all of it, and so fails with the reason.
function(_backtick_list title)
  execute_process(COMMAND "${backtick}" list "${program}" --json ${ARGN}
    RESULT_VARIABLE code OUTPUT_VARIABLE listing ERROR_QUIET)
  set(places "")
  if(code EQUAL 0)
    string(JSON count LENGTH "${listing}" tests)
    foreach(place RANGE ${count})
      list(APPEND places ${place})
    endforeach()
    list(POP_BACK places)
  endif()
  if(places STREQUAL "")
    _backtick_add("${title}" ${ARGN})
  endif()
  set(listing "${listing}" PARENT_SCOPE)
  set(places "${places}" PARENT_SCOPE)
endfunction()

function(_backtick_discover name backtick program)
  cmake_parse_arguments(PARSE_ARGV 3 given "" FOLDER "SCRIPTS;FLAGS;PROPERTIES")
  _backtick_list(${name})
  foreach(place IN LISTS places)
    string(JSON test GET "${listing}" tests ${place} name)
    _backtick_add("${name}.${test}" --test "${test}")
  endforeach()
  # Only a run of all the tests together can tell that none of them reaches a label.
  if(1 IN_LIST places)
    string(JSON label_count LENGTH "${listing}" sometimes)
    if(label_count GREATER 0)
      _backtick_add("${name}.BT_SOMETIMES")
    endif()
  endif()

  foreach(path IN LISTS given_SCRIPTS)
    string(REGEX REPLACE "/+$" "" path "${path}")
    cmake_path(GET path PARENT_PATH parent)
    cmake_path(GET path FILENAME title)
    _backtick_list("${name}.${title}" --script "${path}")
    foreach(place IN LISTS places)
      string(JSON script GET "${listing}" tests ${place} script)
      cmake_path(RELATIVE_PATH script BASE_DIRECTORY "${parent}" OUTPUT_VARIABLE title)
      string(REPLACE ";" "\\;" script "${script}")
      _backtick_add("${name}.${title}" --script "${script}")
    endforeach()
  endforeach()
endfunction()
