# cmake -DNM=nm -DOBJECT=engine.o -P own_thread_pointer.cmake
#
# The engine runs on whichever guest's thread pointer is in place, since changing it at every call
# would cost a third of a tick. The worker's own libc needs its own. So this writes wrappers.s, with a
# wrapper that changes it for each function that the object takes from libc, and wrappers.names, which
# has objcopy lead the object's calls there.
cmake_minimum_required(VERSION 3.21)

# Functions that are known to use no thread-local variable, and names that are no function.
set(exempt "^(mem(cpy|set|cmp|move|chr|pcpy)|bcmp|str(len|nlen|n?cmp|r?chr|cpy)|stpcpy|__popcount.*|__u?(div|mod)ti3|environ|_end|__(start|stop)_.*|__etext|__executable_start|_GLOBAL_OFFSET_TABLE_|__real_.*|_exit)$")

execute_process(COMMAND ${NM} --undefined-only --format=just-symbols ${OBJECT}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
list(FILTER symbols EXCLUDE REGEX "${exempt}")

# A call may have up to eight words of arguments on the stack.
set(code [[
  .text
  .type with_own_thread_pointer, @function
with_own_thread_pointer:
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbx, 0
  .rept 8
  push 72(%rsp)
  .cfi_adjust_cfa_offset 8
  .endr
  rdfsbase %rbx
  mov machine_own_thread_pointer(%rip), %r10
  wrfsbase %r10
  call *%r11
  wrfsbase %rbx
  add $64, %rsp
  .cfi_adjust_cfa_offset -64
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
]])
set(names "")
foreach(name IN LISTS symbols)
  string(APPEND names "${name} own_${name}\n")
  string(APPEND code "  .globl own_${name}\nown_${name}:\n  .cfi_startproc\n"
    "  mov ${name}@GOTPCREL(%rip), %r11\n  jmp with_own_thread_pointer\n  .cfi_endproc\n")
endforeach()
file(WRITE wrappers.s "${code}")
file(WRITE wrappers.names "${names}")
