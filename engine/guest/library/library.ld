/* For the partial link that makes the library one object. The final link gives the section __start_
 * and __stop_ symbols. */
SECTIONS
{
  /* Backtraces leave out what is in here. Whole pages, so that none is shared with the program. */
  backtick_code : ALIGN(4096) { *(.text .text.*) . = ALIGN(4096); }
}
