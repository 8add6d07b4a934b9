/* For the partial link that makes the library one object. The final link gives each of these
 * sections __start_ and __stop_ symbols. */
SECTIONS
{
  /* Backtraces leave out what is in here. Whole pages, so that gdb can be led to all other code. */
  backtick_code : ALIGN(4096) { *(.text .text.*) . = ALIGN(4096); }
  /* The engine's variables stay among the program's, where they cost no page of their own. The
   * bounds tell the two apart. */
  .data : {
    . = ALIGN(8);
    HIDDEN(backtick_data_start = .);
    *(.data .data.rel .data.rel.local)
    . = ALIGN(8);
    HIDDEN(backtick_data_end = .);
  }
  .bss : {
    . = ALIGN(8);
    HIDDEN(backtick_bss_start = .);
    *(.bss) *(.bss.backtick_rare)
    . = ALIGN(8);
    HIDDEN(backtick_bss_end = .);
  }
  /* Whole pages, so that putting memory back between runs can skip them. The first and the last
   * are empty, and are made read-only to stop a write that runs off one of the program's globals. */
  backtick_persistent : ALIGN(4096) { . += 4096; *(backtick_persistent) . = ALIGN(4096) + 4096; }
}
