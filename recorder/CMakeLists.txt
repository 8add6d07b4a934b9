pkg_check_modules(RECORDER REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(backtick_recorder STATIC ${sources})
target_link_libraries(backtick_recorder PUBLIC backtick_formats PRIVATE PkgConfig::RECORDER)

# The lint rules are built in, so that the program needs no file beside it.
set(lint_rules ${PROJECT_SOURCE_DIR}/configs/lint.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lint_rules})
file(READ ${lint_rules} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT lint_rules.inc CONTENT "${bytes}\n")
set_source_files_properties(lint/rules.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
