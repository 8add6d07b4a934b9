# For find_package(backtick). Every path is relative to this file, so the prefix can be moved.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(backtick_FOUND FALSE)
  set(backtick_NOT_FOUND_MESSAGE "backtick needs CMake 3.21 or later")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/testing.cmake")
if(NOT TARGET backtick::backtick)
  # Through the real folder, since /lib is often a link to /usr/lib and /include is not there.
  get_filename_component(_backtick_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_backtick_prefix "${_backtick_prefix}/../../.." ABSOLUTE)
  add_executable(backtick::program IMPORTED)
  set_target_properties(backtick::program PROPERTIES
    IMPORTED_LOCATION "${_backtick_prefix}/bin/backtick")
  _backtick_import_library("${_backtick_prefix}" "${_backtick_prefix}/bin/backtick")
  unset(_backtick_prefix)
endif()
