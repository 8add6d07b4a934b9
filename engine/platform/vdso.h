/* A vDSO whose clocks enter the engine as a patched call does, without a trap.
 *
 * It is for Go, which calls no libc and so is never patched, and which reads the clock several
 * times for each other call that it makes. Given none, its older releases fall back on the vsyscall
 * page, where the real kernel would answer with the real date. */
#pragma once

/* Fills a zeroed page, which may lie anywhere. */
void vdso_write(void *page);
