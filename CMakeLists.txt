cmake_minimum_required(VERSION 3.20)
project(backtick VERSION 0.1.0 LANGUAGES C)

option(BACKTICK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(BACKTICK_STRICT "Treat warnings as errors" OFF)
option(BACKTICK_SANITIZE "Build everything but the engine with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# What all of our own code is compiled with. Assertions stay on in every build.
add_library(backtick_options INTERFACE)
target_include_directories(backtick_options INTERFACE ${PROJECT_SOURCE_DIR} ${XXHASH_INCLUDE_DIRS})
target_compile_definitions(backtick_options INTERFACE
  _GNU_SOURCE BACKTICK_VERSION="${PROJECT_VERSION}")
target_compile_options(backtick_options INTERFACE
  -UNDEBUG -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
  $<$<BOOL:${BACKTICK_STRICT}>:-Werror>)

add_library(backtick_host_options INTERFACE)
target_link_libraries(backtick_host_options INTERFACE backtick_options)
if(BACKTICK_SANITIZE)
  target_compile_options(backtick_host_options INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(backtick_host_options INTERFACE -fsanitize=address,undefined)
endif()

add_subdirectory(engine)
add_subdirectory(formats)
add_subdirectory(recorder)
add_subdirectory(tui)
if(BACKTICK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
