#include "engine/platform/patch.h"

#include "engine/base/map.h"
#include "engine/platform/frame.h"

#include <string.h>
#include <sys/mman.h>

/* lea next(%rip), %rcx; movabs $frame_enter_quickly, %r11; jmp *%r11 */
struct __attribute__((packed)) trampoline {
    uint8_t load_next[3];
    int32_t next;
    uint8_t load_entry[2];
    uint64_t entry;
    uint8_t jump[3];
};

enum {
    JUMP = 0xe9,
    JUMP_BYTES = 5,
    CALL_BYTES = 2,
    CELL_BYTES = 32,
    WINDOW_BYTES = 256
};

static PERSISTENT struct map mapped_pages;
static PERSISTENT struct map cells; /* the `next` that each serves */

static uintptr_t find_cell(uintptr_t window, uintptr_t next)
{
    for (uintptr_t cell = round_up(window, CELL_BYTES); cell < window + WINDOW_BYTES;
         cell += CELL_BYTES) {
        const uint64_t served = map_get(&cells, cell).number;
        if (served == 0 || served == next) {
            return cell;
        }
    }
    return 0;
}

void patch_call(uintptr_t next, uintptr_t code_start, uintptr_t code_end)
{
    uint8_t *call = (uint8_t *)next - CALL_BYTES;
    int32_t distance = 0;
    memcpy((char *)&distance + 1, call + CALL_BYTES, JUMP_BYTES - CALL_BYTES);
    const uintptr_t window = (uintptr_t)call + JUMP_BYTES + (uintptr_t)(intptr_t)distance;
    const uintptr_t cell = find_cell(window, next);
    const intptr_t back = (intptr_t)(next - cell - offsetof(struct trampoline, load_entry));
    if (cell == 0 || (cell >= code_start && cell < code_end) || back != (int32_t)back) {
        return;
    }
    if (map_get(&mapped_pages, page_of(cell)).number == 0) {
        region_map_at((void *)page_of(cell), PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
        map_put(&mapped_pages, page_of(cell), MAP_NUMBER(1));
    }
    map_put(&cells, cell, MAP_NUMBER(next));
    *(struct trampoline *)cell = (struct trampoline){{0x48, 0x8d, 0x0d},
                                                     (int32_t)back,
                                                     {0x49, 0xbb},
                                                     (uintptr_t)frame_enter_quickly,
                                                     {0x41, 0xff, 0xe3}};
    const void *page = (const void *)page_of((uintptr_t)call);
    const size_t size = next - (uintptr_t)page;
    if (region_protect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        call[0] = JUMP;
        call[1] = (uint8_t)(cell - window);
        region_protect(page, size, PROT_READ | PROT_EXEC);
    }
}

void patch_undo_all(void (*write)(uintptr_t address, uint8_t byte))
{
    MAP_EACH (cell, &cells) {
        write(cell->value.number - CALL_BYTES, 0x0f);
        write(cell->value.number - 1, 0x05);
    }
}
