cmake_minimum_required(VERSION 3.21)
project(shop C)
enable_testing()

add_library(shop SHARED shop.c)
target_link_libraries(shop PUBLIC -pthread)

foreach(name sell_test visit_test)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE shop)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
