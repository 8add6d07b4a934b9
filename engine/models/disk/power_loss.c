#include "engine/models/disk/power_loss.h"

#include "engine/core/trace_emit.h"
#include "engine/models/disk/disk_fault.h"
#include "engine/models/disk/writes.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SECTOR_BYTES = 512,
    /* The parts of a write's decision. Each further tear takes the next number. */
    PART_OF_SIZE = 1,
    PART_OF_SECOND_TEAR = 2,
    /* Half of the sampled further tears are this close to the last, to leave small holes. */
    NEAR_SECTORS = 16,
};

/* After these, a write has two options for each boundary between its sectors: to keep what lies
 * before, and to keep what lies after. */
enum write_fate {
    FATE_KEPT,
    FATE_LOST,
    FATE_TORN
};

/* One file, as its log is gone through. Sectors are known by their index in the file. */
struct recovery {
    struct inode *inode;
    /* Places in the log, from 1. */
    size_t last_synced;
    struct map last_synced_of_sector;
    struct map stale;           /* the sectors that have missed a write */
    uint64_t least_undone_size; /* on ext4, of the resizings so far */

    /* Of the write that is being decided. */
    const struct write *write;
    ARRAY(uint64_t) open; /* its sectors that may or may not have arrived */
    size_t next;          /* the first of those after the latest tear */
    bool keeps_next;
    uint64_t growth_start; /* on ext4, of the bytes that arrive only along with the file's size */
};

static uint64_t end_of(const struct write *write)
{
    return write->offset + write->size;
}

static uint64_t first_sector(const struct write *write)
{
    return write->offset / SECTOR_BYTES;
}

static uint64_t end_sector(const struct write *write)
{
    return round_up(end_of(write), SECTOR_BYTES) / SECTOR_BYTES;
}

static void take_back(struct content *content, struct write *write)
{
    if (write->is_resize) {
        content_undo_resize(content, &write->cut);
        return;
    }
    const struct write old = *write;
    const uint64_t start = first_sector(write) * SECTOR_BYTES;
    write->byte_count = end_sector(write) * SECTOR_BYTES - start;
    write->bytes = arena_allocate(write->byte_count);
    content_read(content, start, write->bytes, MIN(write->byte_count, content->size - start));
    content_write(content, old.offset, old.bytes, old.byte_count);
    content_resize(content, old.size_before, NULL);
    if (old.bytes != NULL) {
        arena_release(old.bytes, old.byte_count);
    }
}

static void keep_sector(struct recovery *recovery, uint64_t sector)
{
    const struct write *write = recovery->write;
    struct content *content = &recovery->inode->content;
    const uint64_t start = sector * SECTOR_BYTES;
    const uint64_t end = MIN(start + SECTOR_BYTES, MAX(content->size, end_of(write)));
    content_write(content, start, write->bytes + (sector - first_sector(write)) * SECTOR_BYTES,
                  end - start);
}

static enum option_verb describe_fate(const struct point *point, uint64_t option,
                                      struct text *operand)
{
    static const enum option_verb verbs[] = {OPTION_KEEP, OPTION_LOSE, OPTION_TEAR};
    const struct recovery *recovery = point->context;
    const struct write *write = recovery->write;
    if (write->is_resize) {
        writes_describe_resize(write, operand);
        return option == FATE_KEPT ? OPTION_KEEP : OPTION_UNDO;
    }
    const uint64_t fate = recovery->open.count == 0 ? FATE_LOST : MIN(option, FATE_TORN);
    text_format(operand, "write %s %" PRIu64 "..%" PRIu64, write->label, write->offset,
                end_of(write));
    if (fate == FATE_TORN) {
        const uint64_t boundary = recovery->open.items[1 + (option - FATE_TORN) / 2] * SECTOR_BYTES;
        const bool keeps_start = option % 2 == 0;
        text_format(operand, ", keeping %" PRIu64 "..%" PRIu64,
                    keeps_start ? write->offset : boundary, keeps_start ? boundary : end_of(write));
    }
    return verbs[fate];
}

static uint64_t sample_fate(const struct point *point, uint64_t bits)
{
    const struct inode *inode = ((const struct recovery *)point->context)->inode;
    const uint64_t more_bits = hash_mix(bits);
    if (!disk_fault_harms(inode->disk, point->name->key, inode->unsynced.count, bits)) {
        return FATE_KEPT;
    }
    return point->option_count == FATE_TORN || more_bits % 3 != 0
               ? FATE_LOST
               : FATE_TORN + hash_below(more_bits, point->option_count - FATE_TORN);
}

static enum option_verb describe_tear(const struct point *point, uint64_t option,
                                      struct text *operand)
{
    const struct recovery *recovery = point->context;
    if (option == 0) {
        text_append(operand, "the rest");
        return recovery->keeps_next ? OPTION_KEEP : OPTION_LOSE;
    }
    text_format(operand, "from %" PRIu64,
                recovery->open.items[recovery->next + option] * SECTOR_BYTES);
    return recovery->keeps_next ? OPTION_LOSE : OPTION_KEEP;
}

static uint64_t sample_tear(const struct point *point, uint64_t bits)
{
    const uint64_t boundaries = point->option_count - 1;
    const uint64_t reach = bits % 4 == 1 ? MIN(boundaries, NEAR_SECTORS) : boundaries;
    return bits % 2 == 0 ? 0 : 1 + hash_below(bits, reach);
}

static enum option_verb describe_size(const struct point *point, uint64_t option,
                                      struct text *operand)
{
    const struct recovery *recovery = point->context;
    const struct write *write = recovery->write;
    if (option == 0) {
        text_format(operand, "%s at %" PRIu64, write->label, recovery->inode->content.size);
        return OPTION_END;
    }
    text_format(operand, "%s with zeroes to %" PRIu64, write->label, end_of(write));
    return OPTION_PAD;
}

static uint64_t sample_size(const struct point *point, uint64_t bits)
{
    (void)point;
    return bits % 3 == 0;
}

/* The write has been counted as an occurrence of its point. */
static uint64_t ask(const struct recovery *recovery, struct point point)
{
    point.kind = DECISION_FAULT;
    point.name = recovery->write->name;
    point.site = recovery->write->site;
    point.occurrence = point.name->decisions;
    point.context = recovery;
    return decide(&point);
}

static uint64_t ask_fate(const struct recovery *recovery, uint64_t option_count)
{
    return ask(recovery, (struct point){.option_count = option_count,
                                        .describe = describe_fate,
                                        .sample = sample_fate});
}

/* Keeps or loses the open sectors before `end`. Those from there on have the opposite fate. */
static void settle_up_to(struct recovery *recovery, size_t end)
{
    for (; recovery->next < end; recovery->next++) {
        const uint64_t sector = recovery->open.items[recovery->next];
        if (recovery->keeps_next) {
            keep_sector(recovery, sector);
        } else {
            map_put(&recovery->stale, sector, MAP_NUMBER(1));
        }
    }
    recovery->keeps_next = !recovery->keeps_next;
}

/* Each combination of sectors is one sequence of tears, so an exhaustive search meets it once. */
static void decide_sectors(struct recovery *recovery)
{
    const size_t count = recovery->open.count;
    const uint64_t fate = ask_fate(recovery, FATE_TORN + 2 * (count - 1));
    recovery->next = 0;
    recovery->keeps_next = fate % 2 == 0;
    settle_up_to(recovery, fate < FATE_TORN ? count : 1 + (fate - FATE_TORN) / 2);
    for (uint64_t part = PART_OF_SECOND_TEAR; recovery->next < count; part++) {
        const struct point point = {.option_count = count - recovery->next,
                                    .part = part,
                                    .describe = describe_tear,
                                    .sample = sample_tear};
        const uint64_t tear = point.option_count == 1 ? 0 : ask(recovery, point);
        settle_up_to(recovery, tear == 0 ? count : recovery->next + tear);
    }
}

/* Decides the write's sectors before `end`, which may arrive in any combination. */
static void redo_sectors(struct recovery *recovery, size_t place, uint64_t end)
{
    const struct write *write = recovery->write;
    bool has_stale = false;
    recovery->open.count = 0;
    for (uint64_t sector = first_sector(write); sector < end; sector++) {
        if (map_get(&recovery->last_synced_of_sector, sector).number > place) {
            continue;
        }
        if (map_get(&recovery->stale, sector).number != 0) {
            has_stale = true;
        } else {
            array_push(&recovery->open, sector);
        }
    }
    if (recovery->open.count > 0) {
        if (has_stale) {
            EMIT_NOTE("write %s %" PRIu64 "..%" PRIu64 " is lost in the sectors that lost an "
                      "earlier write",
                      write->label, write->offset, end_of(write));
        }
        decide_sectors(recovery);
    } else if (has_stale) {
        /* There is no choice, but the trace shows the loss and a pin on it is followed. */
        ask_fate(recovery, 1);
    }
}

static void redo_unsynced_write(struct recovery *recovery, size_t place)
{
    const struct write *write = recovery->write;
    redo_sectors(recovery, place, end_sector(write));

    /* A file's new size may reach the disk before the bytes that it covers. */
    const struct point point = {
        .option_count = 2, .part = PART_OF_SIZE, .describe = describe_size, .sample = sample_size};
    if (recovery->inode->content.size < end_of(write) && place > recovery->last_synced &&
        ask(recovery, point) == 1) {
        content_resize(&recovery->inode->content, end_of(write), NULL);
    }
}

/* Where the file ends. After the first two options there is one for each page that it grew into. */
static uint64_t end_of_growth(const struct recovery *recovery, uint64_t option)
{
    return option == FATE_KEPT ? end_of(recovery->write)
           : option == FATE_LOST
               ? recovery->growth_start
               : (recovery->growth_start / PAGE_BYTES + 1 + option - FATE_TORN) * PAGE_BYTES;
}

static enum option_verb describe_growth(const struct point *point, uint64_t option,
                                        struct text *operand)
{
    const struct recovery *recovery = point->context;
    text_format(operand, "write %s %" PRIu64 "..%" PRIu64, recovery->write->label,
                recovery->growth_start, end_of(recovery->write));
    if (option >= FATE_TORN) {
        text_format(operand, ", keeping %" PRIu64 "..%" PRIu64, recovery->growth_start,
                    end_of_growth(recovery, option));
        return OPTION_TEAR;
    }
    return option == FATE_LOST || point->option_count == 1 ? OPTION_LOSE : OPTION_KEEP;
}

/* The new size is a change in the journal, so it needs all that came before it there. */
static bool may_grow(const struct recovery *recovery)
{
    const struct write *write = recovery->write;
    bool may = write->stamp.order < recovery->inode->disk->journal.first_undone &&
               recovery->inode->content.size == write->size_before;
    for (uint64_t sector = recovery->growth_start / SECTOR_BYTES; may && sector < end_sector(write);
         sector++) {
        may = map_get(&recovery->stale, sector).number == 0;
    }
    return may;
}

/* What lies within the file as the disk has it is written in place. Of the rest, a prefix stays. */
static void redo_write_on_ext4(struct recovery *recovery, size_t place)
{
    const struct write *write = recovery->write;
    const uint64_t size =
        MIN(MIN(write->size_before, recovery->inode->content.size), recovery->least_undone_size);
    if (end_of(write) <= size) {
        redo_sectors(recovery, place, end_sector(write));
        return;
    }
    const uint64_t start = recovery->growth_start = MAX(write->offset, size - size % SECTOR_BYTES);
    redo_sectors(recovery, place, start / SECTOR_BYTES);
    const uint64_t boundaries = (end_of(write) - 1) / PAGE_BYTES - start / PAGE_BYTES;
    const struct point point = {.option_count = may_grow(recovery) ? FATE_TORN + boundaries : 1,
                                .part = start == write->offset ? 0 : PART_OF_SIZE,
                                .describe = describe_growth,
                                .sample = sample_fate};
    const uint64_t fate = ask(recovery, point);
    const uint64_t end = point.option_count == 1 ? start : end_of_growth(recovery, fate);
    for (uint64_t sector = start / SECTOR_BYTES; sector < end_sector(write); sector++) {
        if (end > start && sector * SECTOR_BYTES < end) {
            keep_sector(recovery, sector);
        } else {
            map_put(&recovery->stale, sector, MAP_NUMBER(1));
        }
    }
}

static void redo(struct recovery *recovery, size_t place)
{
    struct content *content = &recovery->inode->content;
    const struct write *write = recovery->write = &recovery->inode->unsynced.items[place - 1];
    /* Before a synced change the size is settled, and then ext4 promises no more than POSIX. */
    const bool is_ordered = recovery->inode->disk->journal.is_on && place > recovery->last_synced;
    if (is_ordered && write->is_resize) {
        recovery->least_undone_size = MIN(recovery->least_undone_size, write->offset);
        return;
    }
    write->name->decisions += write->state != WRITE_SYNCED;
    if (is_ordered) {
        redo_write_on_ext4(recovery, place);
    } else if (write->is_resize) {
        if (place <= recovery->last_synced || ask_fate(recovery, FATE_TORN) == FATE_KEPT) {
            content_resize(content, write->offset, NULL);
        }
    } else if (write->state == WRITE_SYNCED) {
        content_resize(content, MAX(write->size_before, end_of(write)), NULL);
        for (uint64_t sector = first_sector(write); sector < end_sector(write); sector++) {
            keep_sector(recovery, sector);
        }
    } else {
        redo_unsynced_write(recovery, place);
    }
}

static void note_synced(struct recovery *recovery, const struct write *write, size_t place)
{
    recovery->last_synced = place;
    for (uint64_t sector = first_sector(write); !write->is_resize && sector < end_sector(write);
         sector++) {
        map_put(&recovery->last_synced_of_sector, sector, MAP_NUMBER(place));
    }
}

static void harm_file(struct inode *inode)
{
    struct recovery recovery = {.inode = inode, .least_undone_size = UINT64_MAX};
    const size_t count = inode->unsynced.count;
    for (size_t place = 1; place <= count; place++) {
        if (inode->unsynced.items[place - 1].state == WRITE_SYNCED) {
            note_synced(&recovery, &inode->unsynced.items[place - 1], place);
        }
    }
    for (size_t place = count; place > 0; place--) {
        take_back(&inode->content, &inode->unsynced.items[place - 1]);
    }
    for (size_t place = 1; place <= count; place++) {
        redo(&recovery, place);
    }
    map_free(&recovery.last_synced_of_sector);
    map_free(&recovery.stale);
    array_free(&recovery.open);
    writes_forget(inode);
}

void power_loss_harm_files(struct disk *disk)
{
    while (disk->dirty.first != NULL) {
        harm_file(CONTAINER_OF(disk->dirty.first, struct inode, dirty_link));
    }
}
