# What `cmake --install` and CPack lay out. The folders under the prefix are fixed, because the
# program, the pkg-config files and the CMake package find each other by relative paths.
install(TARGETS backtick_program DESTINATION bin)
install(FILES ${PROJECT_BINARY_DIR}/lib/libbacktick.a DESTINATION lib)
install(PROGRAMS ${PROJECT_BINARY_DIR}/lib/backtick/worker ${PROJECT_BINARY_DIR}/lib/backtick/cluster
  DESTINATION lib/backtick)
install(FILES ${PROJECT_BINARY_DIR}/lib/backtick/libtsan.so.2 DESTINATION lib/backtick)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/engine/include/ DESTINATION include)

# pkg-config cannot tell which compiler asks, and race points need different flags in each.
function(install_pkg_config package compiler)
  string(JOIN " " compile_flags ${backtick_compile_flags} ${backtick_${compiler}_race_flags})
  string(JOIN " " link_flags ${backtick_link_flags})
  string(JOIN " " libraries ${backtick_libraries})
  configure_file(cmake/backtick.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endfunction()
install_pkg_config(backtick gcc)
install_pkg_config(backtick-clang clang)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(backtick-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/backtick-config.cmake cmake/discover.cmake cmake/flags.cmake cmake/testing.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/backtick-config-version.cmake DESTINATION lib/cmake/backtick)

add_custom_command(OUTPUT backtick.1
  COMMAND backtick_program --manual > backtick.1.part
  COMMAND ${CMAKE_COMMAND} -E rename backtick.1.part backtick.1
  DEPENDS backtick_program)
add_custom_target(backtick_manual ALL DEPENDS backtick.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/backtick.1 DESTINATION share/man/man1)

install(FILES completion/backtick.bash DESTINATION share/bash-completion/completions
  RENAME backtick)
# Debian's zsh looks in site-functions under /usr/local, but not under /usr.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "(^|/DEB/[^/]+)/usr$" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES completion/backtick.zsh DESTINATION "share/zsh/\${zsh_folder}" RENAME _backtick)

file(GLOB shipped_configs CONFIGURE_DEPENDS *.yaml *.sbatch)
install(FILES ${shipped_configs} DESTINATION share/backtick)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/backtick)
install(DIRECTORY ../docs DESTINATION share/doc/backtick PATTERN .backtick EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The backtick maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
  "backtick runs concurrent or distributed C under many schedules, with virtual
time and injected faults, and records a failing run for its terminal debugger.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The worker maps Zydis itself, so dpkg-shlibdeps does not see it.
string(REGEX REPLACE ".*libZydis[.]so[.]" libzydis zydis_package "${zydis_path}")
# -ftrivial-auto-var-init came with gcc 12, and clang 14 is the oldest that we test.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc (>= 4:12) | clang (>= 1:14), libc6-dev, ${zydis_package}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, gdb, pkg-config")
include(CPack)
