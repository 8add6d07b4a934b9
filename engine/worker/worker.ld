/* For the partial link that makes the engine one object, apart from libc. The final link gives each
 * of these sections __start_ and __stop_ symbols. */
SECTIONS
{
  /* The ordinary statics, which are put back between runs: these always, */
  backtick_state : ALIGN(4096) {
    *(.data .data.rel .data.rel.local) *(.bss)
  }
  /* and these, in whole pages, once they have been written. */
  backtick_rare_state : ALIGN(4096) {
    *(.bss.backtick_rare)
    . = ALIGN(4096);
  }
}
