#include "engine/accesses/frames_rule.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <string.h>
#include <sys/param.h>

/* DWARF's numbers. */
enum {
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER = 0x0a,
    CFA_RECALL = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_ARGUMENTS_SIZE = 0x2e,
    OP_LOAD = 0x06,
    OP_ADD = 0x23,
    OP_FIRST_REGISTER = 0x70,
};

enum {
    REMEMBERED_MAX = 4
};

/* As libgcc has them. The linker sends the search to memory/unwind_tables.c. */
struct table_bases {
    void *text, *data, *function;
};
const uint32_t *find_table(void *address,
                           struct table_bases *bases) __asm__("__wrap__Unwind_Find_FDE");

struct reader {
    const uint8_t *at, *end;
    uintptr_t code, wanted;
    int64_t code_unit, data_unit;
    struct frame_rule rule, initial, remembered[REMEMBERED_MAX];
    size_t remembered_count;
};

static const struct walk_value lost = {.base = WALK_LOST};

static uint64_t read_fixed(struct reader *reader, int size)
{
    uint64_t value = 0;
    for (int at = 0; at < size && reader->at < reader->end; at++) {
        value |= (uint64_t)*reader->at++ << 8 * at;
    }
    return value;
}

static int64_t read_number(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    uint64_t byte = 0x80;
    int shift = 0;
    for (; byte >= 0x80 && shift < 56; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return (int64_t)(is_signed && (byte & 0x40) != 0 ? value | UINT64_MAX << shift : value);
}

static uint8_t register_of(int64_t number)
{
    return number == 3    ? WALK_RBX
           : number == 6  ? WALK_RBP
           : number == 7  ? WALK_RSP
           : number == 16 ? WALK_RIP
                          : WALK_LOST;
}

static const uint8_t *end_of_block(struct reader *reader)
{
    const int64_t size = read_number(reader, false);
    return reader->at + MIN(size, reader->end - reader->at);
}

/* A register and an offset, and then perhaps a load and an addition. */
static struct walk_value read_expression(struct reader *reader)
{
    const uint8_t *end = end_of_block(reader);
    struct walk_value value = {.base =
                                   register_of((int64_t)read_fixed(reader, 1) - OP_FIRST_REGISTER)};
    value.offset = (int32_t)read_number(reader, true);
    if (reader->at < end && *reader->at == OP_LOAD) {
        reader->at++;
        value.is_loaded = true;
        if (reader->at < end && *reader->at == OP_ADD) {
            reader->at++;
            value.addend = (int32_t)read_number(reader, false);
        }
    }
    const bool is_whole = reader->at == end;
    reader->at = end;
    return is_whole ? value : lost;
}

static void set_saved(struct reader *reader, uint8_t saved, struct walk_value value)
{
    if (saved < WALK_RSP) {
        reader->rule.caller[saved] = value;
    }
}

static void save_at_offset(struct reader *reader, uint8_t saved, bool is_signed)
{
    const int64_t offset = (int32_t)read_number(reader, is_signed) * reader->data_unit;
    set_saved(reader, saved, (struct walk_value){WALK_FRAME_END, true, (int32_t)offset, 0});
}

/* An instruction whose first operand is a register. */
static void follow_register(struct reader *reader, uint8_t instruction)
{
    const uint8_t named = register_of(read_number(reader, false));
    if (instruction == CFA_OFFSET_EXTENDED || instruction == CFA_OFFSET_SIGNED) {
        save_at_offset(reader, named, instruction == CFA_OFFSET_SIGNED);
    } else if (instruction == CFA_EXPRESSION) {
        struct walk_value place = read_expression(reader);
        place.is_loaded = !place.is_loaded;
        set_saved(reader, named, place.is_loaded ? place : lost);
    } else if (instruction == CFA_REGISTER) {
        set_saved(reader, named,
                  (struct walk_value){.base = register_of(read_number(reader, false))});
    } else if (instruction == CFA_DEFINE) {
        reader->rule.end =
            (struct walk_value){named, false, (int32_t)read_number(reader, false), 0};
    } else if (instruction == CFA_DEFINE_REGISTER) {
        reader->rule.end.base = named;
    } else {
        set_saved(reader, named,
                  instruction == CFA_SAME_VALUE ? (struct walk_value){.base = named} : lost);
    }
}

/* False if the instruction is not understood. */
static bool follow(struct reader *reader, uint8_t instruction)
{
    const uint8_t operand = instruction & 0x3f;
    switch (instruction >= CFA_ADVANCE ? instruction - operand : instruction) {
    case CFA_ADVANCE:
        reader->code += operand * (uint64_t)reader->code_unit;
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        reader->code +=
            read_fixed(reader, 1 << (instruction - CFA_ADVANCE_1)) * (uint64_t)reader->code_unit;
        return true;
    case CFA_OFFSET:
        save_at_offset(reader, register_of(operand), false);
        return true;
    case CFA_RESTORE:
        set_saved(reader, register_of(operand),
                  reader->initial.caller[register_of(operand) % WALK_RSP]);
        return true;
    case CFA_REMEMBER:
        reader->remembered[reader->remembered_count % REMEMBERED_MAX] = reader->rule;
        return reader->remembered_count++ < REMEMBERED_MAX;
    case CFA_RECALL:
        reader->rule = reader->remembered[--reader->remembered_count % REMEMBERED_MAX];
        return reader->remembered_count < REMEMBERED_MAX;
    case CFA_DEFINE_OFFSET:
        reader->rule.end.offset = (int32_t)read_number(reader, false);
        return true;
    case CFA_DEFINE_EXPRESSION:
        reader->rule.end = read_expression(reader);
        return true;
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
    case CFA_REGISTER:
    case CFA_DEFINE:
    case CFA_DEFINE_REGISTER:
    case CFA_EXPRESSION:
        follow_register(reader, instruction);
        return true;
    case CFA_ARGUMENTS_SIZE:
        read_number(reader, false);
        return true;
    default:
        return instruction == CFA_NOP;
    }
}

/* Each part of a table begins with its augmentation, which has nothing that a rule needs. */
static bool follow_all(struct reader *reader)
{
    reader->at = end_of_block(reader);
    while (reader->at < reader->end && reader->code <= reader->wanted) {
        if (!follow(reader, *reader->at++)) {
            return false;
        }
    }
    return true;
}

static struct frame_rule read_rule(uintptr_t code)
{
    const struct frame_rule unknown = {lost, {{.base = WALK_RBX}, {.base = WALK_RBP}, lost}, false};
    struct table_bases bases;
    const uint32_t *table = find_table((void *)code, &bases);
    if (table == NULL) {
        return unknown;
    }
    /* A table has its size, the distance back to its common part, and its function's start and
     * size. That part has a size, a zero, a version and then the names of its augmentations. */
    const uint8_t *common = (const uint8_t *)&table[1] - table[1];
    const char *augmentations = (const char *)common + 2 * sizeof(uint32_t) + 1;
    struct reader reader = {(const uint8_t *)strchr(augmentations, '\0') + 1,
                            common + sizeof(uint32_t) + *(const uint32_t *)(const void *)common,
                            (uintptr_t)bases.function, code, .rule = unknown};
    reader.code_unit = read_number(&reader, false);
    reader.data_unit = (int32_t)read_number(&reader, true);
    reader.rule.is_interruption = strchr(augmentations, 'S') != NULL;
    if (augmentations[0] != 'z' || register_of(read_number(&reader, false)) != WALK_RIP ||
        !follow_all(&reader)) {
        return unknown;
    }
    reader.initial = reader.rule;
    reader.at = (const uint8_t *)&table[4];
    reader.end = (const uint8_t *)&table[1] + table[0];
    return follow_all(&reader) ? reader.rule : unknown;
}

struct frame_rule frames_rule_at(uintptr_t code)
{
    static PERSISTENT struct map known;
    const struct module *module =
        system_owns(code) ? NULL : space_module_at(seat_current->space, code);
    if (module == NULL ? !system_owns(code) : module->elf->image->path == NULL) {
        return read_rule(code);
    }
    const uint64_t key =
        module == NULL ? code : hash_at((uintptr_t)module->elf, code - module->bias);
    struct frame_rule *rule = map_get(&known, key).pointer;
    if (rule == NULL) {
        rule = arena_allocate_persistent(sizeof *rule);
        *rule = read_rule(code);
        map_put(&known, key, MAP_POINTER(rule));
    }
    return *rule;
}
