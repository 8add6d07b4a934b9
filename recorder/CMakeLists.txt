pkg_check_modules(RECORDER REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(backtick_recorder STATIC ${sources})
target_link_libraries(backtick_recorder PUBLIC backtick_formats PRIVATE PkgConfig::RECORDER)
