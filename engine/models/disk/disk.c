#include "engine/models/disk/disk.h"

#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk_fault.h"
#include "engine/models/disk/path.h"
#include "engine/models/disk/power_loss.h"
#include "engine/models/disk/window.h"
#include "engine/platform/arena.h"

#include <string.h>
#include <sys/sysmacros.h>

enum {
    DISK_DEVICES = 259, /* the kernel's major number for them */
};

static void end_process(struct node_resource *resource)
{
    struct disk *disk = CONTAINER_OF(resource, struct disk, resource);
    node_remove_resource(disk->node, resource);
    disk->is_mounted = false;
}

static void empty_shared_memory(struct disk *disk)
{
    entry_set(entry_get(entry_get(disk->root, "dev")->inode, "shm"),
              inode_new(disk, S_IFDIR | ACCESSPERMS));
}

static void lose_power(bt_node *node)
{
    node->disk->power_losses++;
    /* Names come first, so that nothing is asked about the bytes of a file that is gone. */
    window_close_all(node->disk);
    (node->disk->journal.is_on ? journal_lose_power : links_lose_power)(node->disk);
    power_loss_harm_files(node->disk);
    empty_shared_memory(node->disk);
}

static void mount_made_up(struct disk *disk)
{
    static const char *const paths[] = {"/dev", "/proc", "/sys"};
    for (size_t at = 0; at < ARRAY_LENGTH(paths); at++) {
        entry_set(entry_get(disk->root, paths[at] + 1), inode_made_up(disk, paths[at]));
    }
    empty_shared_memory(disk);
}

static struct disk *new_disk(bt_node *node)
{
    struct disk *disk = ARENA_NEW(struct disk);
    disk->node = node;
    journal_start(disk);
    disk->root = inode_of_fixture(disk, fixture_root());
    disk->root->links = 1;
    mount_made_up(disk);
    struct place home;
    if (path_resolve(disk->root, fixture_real_folder(), PATH_FOLLOWS, &home) < 0 ||
        home.inode == NULL) {
        home.inode = inode_new(disk, S_IFDIR | ACCESSPERMS);
        entry_set(entry_get(disk->root, &DISK_HOME[1]), home.inode);
    }
    disk->home = home.inode;
    if (channel->is_exec == 0) {
        entry_get(disk->root, &DISK_HOME[1])->inode = disk->home;
    }
    return disk;
}

void disk_check_phase(void)
{
    if (run.phase < PHASE_ATOMIC) {
        run_refuse("functions that use files");
    }
}

struct disk *disk_current(void)
{
    static unsigned mounts;
    disk_check_phase();
    bt_node *node = run.node;
    if (node->disk == NULL) {
        node->disk = new_disk(node);
        node->lose_power = lose_power;
    }
    struct disk *disk = node->disk;
    if (!disk->is_mounted) {
        disk->is_mounted = true;
        disk->device = makedev(DISK_DEVICES, ++mounts);

        node_add_resource(node, &disk->resource, end_process);
    }
    return disk;
}

bt_time disk_time(const struct disk *disk)
{
    return (bt_time)((uint64_t)BT_SECONDS(NODE_EPOCH_SECONDS) + (uint64_t)disk->node->skew +
                     (uint64_t)run.now);
}

bt_site disk_site(void)
{
    return emit_is_on() ? site_lasting(run.site) : run.site;
}

long disk_finish(long result, const char *format, ...)
{
    if (!call_hush()) {
        return result;
    }
    run_note((uint64_t)result);
    run.inputs += result > 0;
    if (emit_is_on()) {
        struct text *call = scratch_text();
        APPEND_ARGUMENTS(call, format);

        EMIT_NOTE("%s%s%s", call->bytes, result < 0 ? ": " : "",
                  result < 0 ? strerrorname_np((int)-result) : "");
    }
    disk_fault_finish();
    return result;
}
