/* libraft does no I/O of its own: it asks a `struct raft_io`. This one keeps to the library's
 * documented contract. The term and the vote are durable at once. Appends and truncations reach the
 * disk later, in the order asked for, and a crash loses those that have not. No callback runs
 * inside the call that asked for it, and nothing here blocks, so libraft sees a single event loop.
 */
#include "cluster.h"

#include <stdlib.h>
#include <string.h>

/* A message with its entries inline, in place of pointers into the sender's memory. */
struct packet {
    struct raft_message message;
    struct entry entries[LOG_MAX];
};

/* A write on its way to the disk: a truncation if it has no request. */
struct write {
    struct server *server;
    raft_index truncate_from;
    struct raft_io_append *request;
    const struct raft_entry *entries;
    unsigned count;
};

static struct raft_buffer configuration; /* encoded, and the same on every server */

static void print_packet(char *text, size_t size, const void *value)
{
    const struct raft_message *message = &((const struct packet *)value)->message;
    if (message->type == RAFT_IO_APPEND_ENTRIES) {
        const struct raft_append_entries *append = &message->append_entries;
        snprintf(text, size,
                 "{term: %llu, after: %llu, after_term: %llu, entries: %u, commit: %llu}",
                 append->term, append->prev_log_index, append->prev_log_term, append->n_entries,
                 append->leader_commit);
    } else if (message->type == RAFT_IO_APPEND_ENTRIES_RESULT) {
        const struct raft_append_entries_result *result = &message->append_entries_result;
        snprintf(text, size, "{term: %llu, rejected: %llu, last: %llu}", result->term,
                 result->rejected, result->last_log_index);
    } else if (message->type == RAFT_IO_REQUEST_VOTE) {
        const struct raft_request_vote *request = &message->request_vote;
        snprintf(text, size, "{term: %llu, last: %llu, last_term: %llu}", request->term,
                 request->last_log_index, request->last_log_term);
    } else {
        const struct raft_request_vote_result *vote = &message->request_vote_result;
        snprintf(text, size, "{term: %llu, granted: %s}", vote->term,
                 vote->vote_granted ? "true" : "false");
    }
}
BT_TYPE(packet, struct packet, print_packet);

static struct entry pack(const struct raft_entry *entry)
{
    const bool is_command = entry->type == RAFT_COMMAND;
    return (struct entry){(unsigned)entry->term,
                          is_command ? (unsigned)*(uint64_t *)entry->buf.base : CONFIGURATION};
}

/* libraft takes over the array, and the one batch that holds all the payloads. */
static struct raft_entry *unpack(const struct entry *packed, unsigned count)
{
    if (count == 0) {
        return NULL;
    }
    struct raft_entry *entries = raft_malloc(count * sizeof *entries);
    char *batch = raft_malloc(configuration.len + count * sizeof(uint64_t));
    char *next = batch;
    for (unsigned at = 0; at < count; at++) {
        uint64_t command = packed[at].command;
        const bool is_command = command != CONFIGURATION;
        const struct raft_buffer payload =
            is_command ? (struct raft_buffer){&command, sizeof command} : configuration;
        memcpy(next, payload.base, payload.len);
        entries[at] = (struct raft_entry){
            packed[at].term, is_command ? RAFT_COMMAND : RAFT_CHANGE, {next, payload.len}, batch};
        next += payload.len;
    }
    return entries;
}

struct entry entry_in_memory(const struct server *server, raft_index index)
{
    const struct raft_log *log = &server->raft.log;
    const size_t length = log->size == 0 ? 0 : (log->back + log->size - log->front) % log->size;
    return index == 0 || index > length ? (struct entry){0}
                                        : pack(&log->entries[(log->front + index - 1) % log->size]);
}

void io_finish_turn(struct server *server)
{
    for (unsigned at = 0; at < server->send_count; at++) {
        server->sends[at]->cb(server->sends[at], 0);
    }
    server->send_count = 0;
    check_role(server);
}

static int send_message(struct raft_io *io, struct raft_io_send *request,
                        const struct raft_message *message, raft_io_send_cb done)
{
    static const char *const labels[] = {[RAFT_IO_APPEND_ENTRIES] = "append",
                                         [RAFT_IO_APPEND_ENTRIES_RESULT] = "appended",
                                         [RAFT_IO_REQUEST_VOTE] = "campaign",
                                         [RAFT_IO_REQUEST_VOTE_RESULT] = "vote"};
    struct server *server = io->impl;
    if (message->server_id == 0) { /* a follower answers its leader even when it knows of none */
        return RAFT_NOCONNECTION;
    }
    BT_CHECK(message->type <= RAFT_IO_REQUEST_VOTE_RESULT && server->send_count < SENDS_MAX);
    struct packet packet = {.message = *message};
    packet.message.server_id = server->machine->id;
    if (message->type == RAFT_IO_APPEND_ENTRIES) {
        for (unsigned at = 0; at < message->append_entries.n_entries; at++) {
            packet.entries[at] = pack(&message->append_entries.entries[at]);
        }
    }
    work_around_outgoing(server, &packet.message);
    bt_send_value(machines[message->server_id - 1].node, labels[message->type], &packet_type,
                  &packet);
    request->cb = done;
    server->sends[server->send_count++] = request;
    return 0;
}

void io_serve(struct server *server)
{
    for (bt_message received; bt_receive(&received, BT_FOREVER);) {
        const struct packet *packet = received.data;
        struct raft_message message = packet->message;
        message.server_address = bt_node_name(received.from);
        if (message.type == RAFT_IO_APPEND_ENTRIES) {
            message.append_entries.entries =
                unpack(packet->entries, message.append_entries.n_entries);
        }
        work_around_incoming(server, &message);
        server->is_receiving = true;
        server->receive(&server->io, &message);
        server->is_receiving = false;
        io_finish_turn(server);
    }
}

static void finish_write(void *its_write)
{
    const struct write write = *(struct write *)its_write;
    struct log *log = &write.server->machine->log;
    free(its_write);
    if (write.request == NULL) {
        BT_CHECK(write.truncate_from <= log->length);
        log->length = (unsigned)write.truncate_from - 1;
        return;
    }
    BT_CHECK(log->length + write.count <= LOG_MAX);
    for (unsigned at = 0; at < write.count; at++) {
        log->entries[++log->length] = pack(&write.entries[at]);
    }
    check_log_matching(write.server->machine);
    write.request->cb(write.request, 0);
    io_finish_turn(write.server);
}

/* Timers of one name fire in order, so they are the disk's queue. */
static int start_write(struct write write)
{
    const bt_time now = bt_now();
    const bool is_slow = now < FAULTS_END && bt_fault("slow disk");
    bt_time *busy_until = &write.server->disk_busy_until;
    *busy_until = (*busy_until > now ? *busy_until : now) +
                  (is_slow ? BT_MS((bt_time)bt_random("disk delay", 400)) : 0) + BT_MS(2);
    struct write *copy = malloc(sizeof *copy);
    *copy = write;
    bt_after("disk", *busy_until - now, finish_write, copy);
    return 0;
}

static int append_entries(struct raft_io *io, struct raft_io_append *request,
                          const struct raft_entry entries[], unsigned count, raft_io_append_cb done)
{
    request->cb = done;
    return start_write(
        (struct write){.server = io->impl, .request = request, .entries = entries, .count = count});
}

static int truncate_log(struct raft_io *io, raft_index index)
{
    return start_write((struct write){.server = io->impl, .truncate_from = index});
}

static struct machine *machine_of(const struct raft_io *io)
{
    return ((const struct server *)io->impl)->machine;
}

static int set_term(struct raft_io *io, raft_term term)
{
    machine_of(io)->term = term;
    machine_of(io)->voted_for = 0;
    return 0;
}

static int set_vote(struct raft_io *io, raft_id id)
{
    machine_of(io)->voted_for = id;
    return 0;
}

static int bootstrap(struct raft_io *io, const struct raft_configuration *servers)
{
    struct machine *machine = machine_of(io);
    if (machine->term != 0) {
        return RAFT_CANTBOOTSTRAP;
    }
    machine->term = 1;
    machine->log.entries[++machine->log.length] = (struct entry){1, CONFIGURATION};
    return configuration.base == NULL ? raft_configuration_encode(servers, &configuration) : 0;
}

static int load(struct raft_io *io, raft_term *term, raft_id *voted_for,
                struct raft_snapshot **snapshot, raft_index *start_index,
                struct raft_entry *entries[], size_t *count)
{
    const struct machine *machine = machine_of(io);
    *term = machine->term;
    *voted_for = machine->voted_for;
    *snapshot = NULL;
    *start_index = 1;
    *entries = unpack(&machine->log.entries[1], machine->log.length);
    *count = machine->log.length;
    return 0;
}

static void tick(void *its_server)
{
    struct server *server = its_server;
    server->tick(&server->io);
    io_finish_turn(server);
}

static int start(struct raft_io *io, unsigned period_ms, raft_io_tick_cb on_tick,
                 raft_io_recv_cb on_message)
{
    struct server *server = io->impl;
    server->tick = on_tick;
    server->receive = on_message;
    bt_every("tick", BT_MS(period_ms), tick, server);
    return 0;
}

static int init(struct raft_io *io, raft_id id, const char *address)
{
    (void)address;
    return id == machine_of(io)->id ? 0 : RAFT_BADID;
}

static raft_time time_ms(struct raft_io *io)
{
    (void)io;
    return (raft_time)(bt_now() / BT_MS(1));
}

static int random_between(struct raft_io *io, int least, int most)
{
    (void)io;
    return least + (int)bt_random("timeout", (uint64_t)(most - least));
}

/* The logs stay far too short for a snapshot, and a server only ever stops by crashing. */
void io_init(struct server *server)
{
    server->io = (struct raft_io){.version = 1,
                                  .impl = server,
                                  .init = init,
                                  .load = load,
                                  .start = start,
                                  .bootstrap = bootstrap,
                                  .set_term = set_term,
                                  .set_vote = set_vote,
                                  .send = send_message,
                                  .append = append_entries,
                                  .truncate = truncate_log,
                                  .time = time_ms,
                                  .random = random_between};
}
