# A user's project. It takes backtick from the git URL in REPOSITORY, or else from an installed copy.
cmake_minimum_required(VERSION 3.21)
project(shop C)
enable_testing()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(backtick GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(backtick)
else()
  find_package(backtick 0.1 REQUIRED)
endif()

add_library(till STATIC till.c)
target_link_libraries(till PRIVATE backtick::backtick)

backtick_add_test(till_test till_test.c LIBRARIES till RACES SCRIPTS regressions)
backtick_add_test(own_main own_main.c till.c FLAGS --seed 7 PROPERTIES LABELS threads)
