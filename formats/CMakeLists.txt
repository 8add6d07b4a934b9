pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET GLOBAL libzstd yaml-0.1 jansson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/engine/base/*.c)
add_library(backtick_formats STATIC ${sources})
target_link_libraries(backtick_formats PUBLIC backtick_host_options PkgConfig::FORMATS)
