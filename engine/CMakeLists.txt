# libbacktick is one object in which only the bt_ names and the interposers for libc are global, so
# that nothing in it collides with the program under test.
find_library(BOOST_CONTEXT libboost_context.a REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(backtick_objects OBJECT ${sources})
target_link_libraries(backtick_objects PRIVATE backtick_options)

# The names of the system calls, for messages, as this system's headers give them.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
list(TRANSFORM calls REPLACE "#define __NR_(.*)" "[__NR_\\1] = \"\\1\",\n")
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT generated/call_names.inc CONTENT "${calls}")
target_include_directories(backtick_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# A tick passes through many small functions, which -O2 leaves as calls.
# Without a PLT no call needs the dynamic linker, which could not run inside a fault handler.
set(code_flags -O3 -falign-functions=64 -g -fPIE -fno-plt -fno-stack-protector -fcf-protection=none)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND code_flags -flto)
  set(link_flags -flto-partition=one -flinker-output=nolto-rel)
endif()
# The engine cannot take ASan, whose shadow it puts back, nor a runtime that makes system calls in a
# run. Its UBSan checks are trapping instructions, which the worker reports as its own fault.
if(BACKTICK_SANITIZE)
  list(APPEND code_flags -fsanitize=undefined -fsanitize-undefined-trap-on-error)
endif()
target_compile_options(backtick_objects PRIVATE ${code_flags} -fvisibility=hidden -U_FORTIFY_SOURCE)
set_source_files_properties(kernel/mutex.c PROPERTIES COMPILE_OPTIONS -fexceptions)
set_source_files_properties(platform/machine.c PROPERTIES COMPILE_OPTIONS -fno-lto)

set(library ${PROJECT_BINARY_DIR}/lib/libbacktick.a)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_custom_command(OUTPUT ${library}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${code_flags} ${link_flags}
          -Wl,--force-group-allocation
          -T ${CMAKE_CURRENT_SOURCE_DIR}/library.ld $<TARGET_OBJECTS:backtick_objects>
          ${BOOST_CONTEXT} -o backtick.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --localize-symbol=*_fcontext backtick.o
  COMMAND ${CMAKE_AR} rcs ${library} backtick.o
  DEPENDS backtick_objects $<TARGET_OBJECTS:backtick_objects> library.ld
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(backtick_library ALL DEPENDS ${library})

foreach(header backtick.h backtick_detail.h)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include/${header} COPYONLY)
endforeach()
