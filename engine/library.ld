/* For the partial link that makes the library one object. The final link gives each of these
 * sections __start_ and __stop_ symbols. */
SECTIONS
{
  /* Backtraces leave out what is in here. */
  backtick_code : { *(.text .text.*) }
  /* Whole pages, so that putting memory back between runs can skip them. */
  backtick_lasting : ALIGN(4096) { *(backtick_lasting) . = ALIGN(4096); }
}
