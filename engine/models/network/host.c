#include "engine/models/network/host.h"

#include "engine/base/map.h"
#include "engine/core/laps.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/models/network/inbox.h"
#include "engine/platform/arena.h"

#include <sys/param.h>

host_array hosts, hosts_in_use;
static struct ready by_state[HOST_STATE_COUNT];
static struct map by_name;

struct host *host_of(bt_node *node)
{
    if (node->host == NULL) {
        node->host = ARENA_NEW(struct host);
        node->host->node = node;
        node->host->name = name_get(node->name);
    }
    return node->host;
}

size_t host_count(enum host_state state)
{
    return by_state[state].slots.count;
}

struct host *host_at(enum host_state state, uint64_t option)
{
    return CONTAINER_OF(ready_at(&by_state[state], option), struct host, link);
}

uint64_t host_option(const struct host *host)
{
    return ready_option_of(&by_state[host->state], &host->link);
}

static void show(const struct host *host)
{
    if (host->node->is_down) {
        EMIT_SET(SECTION_NODE, emit_name(host->name), 0, "down since %s",
                 scratch_time(host->changed_at));
    } else if (host->node->is_stalled) {
        EMIT_SET(SECTION_NODE, emit_name(host->name), 0, "%s until %s",
                 host->is_paused ? "paused" : "stalled", scratch_time(host->stalled_until));
    } else {
        EMIT_UNSET(SECTION_NODE, emit_name(host->name), 0);
    }
}

/* If the node goes down or comes up, the trace's event begins with `verb`. */
static void set_state(struct host *host, enum host_state state, const char *verb)
{
    const bool is_down = state == HOST_DOWN || state == HOST_CRASHED;
    ready_remove(&by_state[host->state], &host->link);
    ready_add(&by_state[state], &host->link, false);
    host->state = state;
    if (host->node->is_down == is_down) {
        return;
    }
    host->node->is_down = is_down;
    host->changes++;
    host->changed_at = run.now;
    run_note(host->name->key + is_down);
    EMIT_EVENT(is_down ? EVENT_CRASH : EVENT_RESTART, host->node, run_tick(), "%s %s", verb,
               host->node->name);
    show(host);
}

static void release_held(bt_node *node, uint64_t cause)
{
    node->is_stalled = node->host->is_paused = false;
    ARRAY_EACH (actor, &node->held) {
        if ((*actor)->state == ACTOR_HELD) {
            scheduler_ready(*actor, cause);
        }
    }
    node->held.count = 0;
}

static void end_stall(struct alarm *alarm)
{
    struct host *host = CONTAINER_OF(alarm, struct host, stall);
    emit_stall_end(host->name);
    release_held(host->node, alarm->cause);
}

static void hold(struct host *host, bt_time duration, bool is_pause)
{
    bt_node *node = host->node;
    if (duration <= 0 || node->is_down ||
        (node->is_stalled && clock_after(duration) <= host->stalled_until)) {
        return;
    }
    node->is_stalled = true;
    host->stalled_until = clock_after(duration);
    host->is_paused = is_pause;
    EMIT_NOTE("%s %s for %s", is_pause ? "pause" : "stall", node->name, scratch_time(duration));
    show(host);
    for (struct actor *actor = scheduler_ready_count() == 0 ? NULL : scheduler_ready_at(0),
                      *next = NULL;
         actor != NULL; actor = next) {
        next = scheduler_ready_after(actor);
        if (actor->node == node) {
            scheduler_withdraw(actor);
            scheduler_ready(actor, run_tick());
        }
    }
    clock_cancel(&host->stall);
    clock_set(&host->stall, host->stalled_until, end_stall);
}

void host_stall(struct host *host, bt_time duration)
{
    if (!host->node->is_down) {
        host->unhealed_until = MAX(host->unhealed_until, clock_after(duration));
    }
    hold(host, duration, false);
}

void host_pause(struct host *host, bt_time duration)
{
    hold(host, duration, true);
}

void host_resume(struct host *host)
{
    clock_cancel(&host->stall);
    if (host->unhealed_until > run.now) {
        host->is_paused = false;
        host->stalled_until = host->unhealed_until;
        clock_set(&host->stall, host->stalled_until, end_stall);
    } else {
        release_held(host->node, run_tick());
    }
    show(host);
}

static void put_in_use(struct host *host)
{
    host->is_retired = false;
    host->place_in_use = hosts_in_use.count;
    array_push(&hosts_in_use, host);
}

void host_retire(struct host *host)
{
    if (host->is_retired) {
        return;
    }
    host->is_retired = true;
    hosts_in_use.count--;
    for (size_t at = host->place_in_use; at < hosts_in_use.count; at++) {
        hosts_in_use.items[at] = hosts_in_use.items[at + 1];
        hosts_in_use.items[at]->place_in_use = at;
    }
}

static void end_process(struct host *host)
{
    bt_node *node = host->node;
    while (node->resources.first != NULL) {
        struct node_resource *resource =
            CONTAINER_OF(node->resources.first, struct node_resource, link);
        resource->evict(resource);
    }
    inbox_empty(host);
    host->unhealed_until = 0;
    if (host->memory != NULL) {
        memset(host->memory, 0, host->memory_size);
    }
    if (node->is_stalled) {
        clock_cancel(&host->stall);
        release_held(node, run_tick());
    }
}

void host_kill(struct host *host, enum host_state state)
{
    set_state(host, state, "kill");
    end_process(host);
}

void host_crash(struct host *host, enum host_state state)
{
    set_state(host, state, "crash");
    host->power_losses++;
    host->is_unpowered = true;
    end_process(host);
    if (host->node->lose_power != NULL) {
        host->node->lose_power(host->node);
    }
}

static void boot(struct host *host)
{
    if (host->boot != NULL) {
        task_spawn(host->node, "main", host->boot, host->argument);
    }
}

void host_restart(struct host *host)
{
    (host->node->is_down ? host_kill : host_crash)(host, HOST_DOWN);
    host->is_unpowered = false;
    if (host->is_retired) {
        put_in_use(host);
    }
    set_state(host, host->is_spared ? HOST_SPARED : HOST_UP, "restart");
    boot(host);
}

bt_node *bt_node_start_at(bt_site site, const char *name, void (*boot_function)(void *), void *arg)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(name);
    const uint64_t key = name_key(name);
    const struct host *other = map_get(&by_name, key).pointer;
    if (other != NULL) {
        run_error("two nodes are named %s: at %s and at %s", name, site_text(other->site),
                  site_text(site));
    }
    if (key == node_of_test->key || strchr(name, '/') != NULL) {
        run_error(
            "a node cannot be named \"%s\": \"test\" is the body's node, and / ends a node's name",
            name);
    }
    for (int state = 0; state < HOST_STATE_COUNT && hosts.count == 0; state++) {
        ready_clear(&by_state[state]);
    }
    struct host *host = host_of(node_new(name));
    host->boot = boot_function;
    host->argument = arg;
    host->site = site;
    host->index = hosts.count;
    put_in_use(host);
    map_put(&by_name, key, MAP_POINTER(host));
    array_push(&hosts, host);
    ready_add(&by_state[HOST_UP], &host->link, false);
    boot(host);
    return host->node;
}

void *bt_node_memory_at(bt_site site, bt_node *node, size_t size)
{
    RUN_ENTER(site, PHASE_OBSERVER);
    RUN_NEED(node);
    /* A watch that allocated would make the recorded run differ from the one that was searched. */
    if (node->host == NULL || node->host->memory == NULL) {
        RUN_ENTER(site, PHASE_PROPERTY);
        host_of(node)->memory = arena_allocate(size);
        node->host->memory_size = size;
        laps_include(node->host->memory, size);
    }
    if (size > node->host->memory_size) {
        run_error("the memory of %s is %zu bytes, as first asked for, and cannot grow to %zu",
                  node->name, node->host->memory_size, size);
    }
    return node->host->memory;
}

void bt_node_skew_at(bt_site site, bt_node *node, bt_time offset)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    EMIT_NOTE("skew the wall clock of %s by %s", node->name, scratch_time(offset));
    task_step_wall_clock(node, offset + host_of(node)->fault_skew);
}

void bt_node_stall_at(bt_site site, bt_node *node, bt_time duration)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    host_stall(host_of(node), duration);
    if (run.phase == PHASE_TASK && run.node->is_stalled) {
        task_yield(false);
    }
}

void bt_node_spare_at(bt_site site, bt_node *node)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    if (node == node_of_test) {
        return;
    }
    node->host->is_spared = true;
    if (node->host->state == HOST_UP) {
        set_state(node->host, HOST_SPARED, "spare");
    }
}

static struct host *mortal_host(bt_node *node)
{
    if (node == node_of_test) {
        run_error("the node \"test\" runs the body, and cannot crash or restart");
    }
    return node->host;
}

void bt_node_crash_at(bt_site site, bt_node *node)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    host_crash(mortal_host(node), HOST_DOWN);
    task_leave_if_ended();
}

void bt_node_kill_at(bt_site site, bt_node *node)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    host_kill(mortal_host(node), HOST_DOWN);
    task_leave_if_ended();
}

void bt_node_restart_at(bt_site site, bt_node *node)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(node);
    host_restart(mortal_host(node));
    task_leave_if_ended();
}
