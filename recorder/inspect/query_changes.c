/* One replay logs the bytes of each write. gdb then stays where it is, and is asked what the value
 * would be with those bytes. If that has it read other memory, the replay is made again. */
#include "engine/base/hash.h"
#include "formats/trace/trace.h"
#include "recorder/inspect/query_series.h"
#include "recorder/inspect/query_sources.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum {
    REPLAYS_MAX = 16
};

struct write {
    uint64_t tick, code;
    size_t extent, offset; /* indexes of what is watched, and of the logged bytes */
    bool is_shown;
};

enum spelling {
    SPELLING_BY_GDB,
    SPELLING_SIGNED,
    SPELLING_UNSIGNED
};

struct change_search {
    struct query_session *session;
    struct scope scope;
    const char *expression;
    struct series *series;
    bool is_by_tick;
    struct sources sources;
    enum spelling spelling;
    uint64_t tick; /* at which the question is asked */
    bool is_between_ticks;

    ARRAY(struct write) writes;
    struct text logged;
    bool is_in_call;
    size_t call_start; /* in `writes` */

    struct text bytes; /* of all that is watched */
    struct map values; /* by a hash of those */
    struct map sites;  /* by address, the index of the first reading there, from 1 */
    extent_array reads;
};

static void search_free(struct change_search *search)
{
    sources_free(&search->sources);
    array_free(&search->writes);
    text_free(&search->logged);
    text_free(&search->bytes);
    map_free(&search->values);
    map_free(&search->sites);
    array_free(&search->reads);
}

void series_free(struct series *series)
{
    array_free(&series->readings);
    pool_free(&series->pool);
    series->first_value = NULL;
}

static bool is_among(const char *type, const char *types)
{
    char pattern[128];
    snprintf(pattern, sizeof pattern, "*(volatile |_Atomic )@(%s)", types);
    return fnmatch(pattern, type, FNM_EXTMATCH) == 0;
}

/* A counter may take a million values, which is too many to ask gdb about. */
static enum spelling find_spelling(struct change_search *search)
{
    struct query_session *session = search->session;
    const char *expression = search->expression;
    const struct extent *object = search->sources.watched.items;
    if (!search->sources.is_object || object->size > sizeof(uint64_t)) {
        return SPELLING_BY_GDB;
    }
    /* gdb gives a bit-field the address and the type of its whole word. */
    SCOPED(pool_free) struct pool pool = {0};
    const uint64_t sample = UINT64_C(0x0102030405060708) >> (64 - 8 * object->size);
    const char *value = query_suppose(session, search->scope, expression, &search->sources.watched,
                                      (const char *)&sample, &pool, &error_ignored);
    if (value == NULL || strcmp(value, pool_format(&pool, "%" PRIu64, sample)) != 0) {
        return SPELLING_BY_GDB;
    }
    json_auto_t *variable = mi_ask(session->mi, "-var-create spelt *", expression, &error_ignored);
    mi_tell(session->mi, "-var-delete spelt", NULL, &error_ignored);
    const char *type = mi_string(variable, "type");
    if (is_among(type, "short|int|long|long long|int@(16|32|64)_t|ssize_t")) {
        return SPELLING_SIGNED;
    }
    return is_among(type, "unsigned @(short|int|long|long long)|uint@(16|32|64)_t|size_t")
               ? SPELLING_UNSIGNED
               : SPELLING_BY_GDB;
}

/* Of the bytes as they stand. */
static const char *spell(struct change_search *search)
{
    struct pool *pool = &search->series->pool;
    if (search->spelling != SPELLING_BY_GDB) {
        const unsigned unused_bits = 64 - 8 * (unsigned)search->bytes.size;
        uint64_t word = 0;
        memcpy(&word, search->bytes.bytes, search->bytes.size);
        return search->spelling == SPELLING_UNSIGNED
                   ? pool_format(pool, "%" PRIu64, word)
                   : pool_format(pool, "%" PRId64, (int64_t)(word << unused_bits) >> unused_bits);
    }
    const uint64_t key = hash_bytes(search->bytes.bytes, search->bytes.size, 0);
    if (map_get(&search->values, key).pointer == NULL) {
        struct error error;
        search->session->reads = &search->reads;
        const char *value =
            query_suppose(search->session, search->scope, search->expression,
                          &search->sources.watched, search->bytes.bytes, pool, &error);
        search->session->reads = NULL;
        map_put(
            &search->values, key,
            MAP_POINTER(value != NULL ? (char *)value : pool_format(pool, "<%s>", error.message)));
    }
    return map_get(&search->values, key).pointer;
}

/* For a local, the last two probes are at the entry of its function, and where that returns to.
 * Returns false once the call of interest is over. */
static bool follow_call(struct change_search *search, const struct sighting *event)
{
    const struct activation *call = &search->sources.activation;
    const bool is_entry = event->probe == search->sources.watched.count;
    if (event->stack_pointer != call->top - (is_entry ? sizeof(uint64_t) : 0)) {
        return true;
    }
    if (event->tick > search->tick) {
        return false;
    }
    /* A call that has ended by then, or whose frame is taken by the next, was another. */
    if (search->is_in_call &&
        (is_entry || event->tick < search->tick || search->is_between_ticks)) {
        for (size_t at = search->call_start; at < search->writes.count; at++) {
            search->writes.items[at].is_shown = false;
        }
    }
    search->is_in_call = is_entry;
    search->call_start = search->writes.count;
    return true;
}

static bool log_write(void *context, const struct sighting *event)
{
    struct change_search *search = context;
    if (event->probe >= search->sources.watched.count) {
        return follow_call(search, event);
    }
    if (event->size == search->sources.watched.items[event->probe].size) {
        array_push(&search->writes, (struct write){event->tick, event->code, event->probe,
                                                   search->logged.size, search->is_in_call});
        text_append_bytes(&search->logged, event->bytes, event->size);
    }
    return true;
}

static char *bytes_of(struct change_search *search, size_t extent)
{
    char *bytes = search->bytes.bytes;
    for (size_t at = 0; at < extent; at++) {
        bytes += search->sources.watched.items[at].size;
    }
    return bytes;
}

static bool read_extent(struct change_search *search, size_t index)
{
    const struct extent *extent = &search->sources.watched.items[index];
    char *bytes = memset(bytes_of(search, index), 0, extent->size);
    return inspector_read(search->session->inspector, search->sources.space, extent->address, bytes,
                          extent->size) > 0;
}

/* What each extent held before its first write. Memory that was not there yet held zeroes. */
static bool read_first_bytes(struct change_search *search, struct error *error)
{
    const extent_array *watched = &search->sources.watched;
    text_truncate(&search->bytes, 0);
    for (size_t at = 0; at < watched->count; at++) {
        text_format(&search->bytes, "%*s", (int)watched->items[at].size, "");
        read_extent(search, at);
    }
    SCOPED(excursion_end)
    __attribute__((unused)) struct excursion excursion = excursion_begin(search->session);
    SCOPED(map_free) struct map seen = {0};
    struct inspector *inspector = search->session->inspector;
    ARRAY_EACH (write, &search->writes) {
        if (map_get(&seen, write->extent).number != 0) {
            continue;
        }
        map_put(&seen, write->extent, MAP_NUMBER(1));
        if (!travel_move(inspector, &(struct position){.ticks = write->tick}, error)) {
            return false;
        }
        if (!read_extent(search, write->extent) &&
            inspector_go_into(inspector, write->tick, &error_ignored) &&
            inspector_tick(inspector) == write->tick) {
            read_extent(search, write->extent);
        }
    }
    return true;
}

static bool replay(struct change_search *search, struct error *error)
{
    SCOPED(array_release) probe_array probes = {0};
    if (!sources_list_probes(&search->sources, search->is_by_tick ? PROBE_CHANGE : PROBE_WRITE,
                             &probes, error)) {
        return false;
    }
    const struct activation *call = &search->sources.activation;
    if (call->entry != 0) {
        array_push(&probes, query_pass_probe(search->session, call->task, call->entry));
        array_push(&probes, query_pass_probe(search->session, call->task, call->return_address));
    }
    search->writes.count = search->call_start = 0;
    text_truncate(&search->logged, 0);
    search->is_in_call = true;
    return inspector_scan(search->session->inspector, &probes, log_write, search, error) &&
           read_first_bytes(search, error);
}

/* A disabled breakpoint is how the machine interface gives the line of an address. */
static struct site find_site(struct change_search *search, uint64_t code)
{
    struct series *series = search->series;
    if (code == 0) {
        return (struct site){0};
    }
    if (map_get(&search->sites, code).number != 0) {
        return series->readings.items[map_get(&search->sites, code).number - 1].site;
    }
    map_put(&search->sites, code, MAP_NUMBER(series->readings.count + 1));
    char command[64];
    snprintf(command, sizeof command, "-break-insert -d *%#" PRIx64, code);
    json_auto_t *results = mi_ask(search->session->mi, command, NULL, &error_ignored);
    mi_tell(search->session->mi, "-break-delete", NULL, &error_ignored);
    const json_t *place = json_object_get(results, "bkpt");
    const char *file = mi_string(place, "file");
    return (struct site){file[0] == '\0' ? NULL : pool_string(&series->pool, file),
                         (uint32_t)mi_number(place, "line")};
}

static bool add_reading(struct change_search *search, const struct write *write, const char *value,
                        struct error *error)
{
    struct series *series = search->series;
    struct reading reading = {write->tick, .value = value};
    if (!search->is_by_tick) {
        const struct trace_tick *tick = trace_read_tick(search->session->trace, write->tick, error);
        if (tick == NULL) {
            return false;
        }
        reading.task = pool_string(&series->pool, tick->actor.name);
        reading.site = find_site(search, write->code);
    }
    array_push(&series->readings, reading);
    return true;
}

static bool read_values(struct change_search *search, struct error *error)
{
    struct series *series = search->series;
    series_free(series);
    map_free(&search->values);
    map_free(&search->sites);
    search->reads.count = 0;
    /* What gdb reads to know the frame must not be taken for a source. */
    if (query_value(search->session, search->scope, search->expression, &series->pool, error) ==
        NULL) {
        return false;
    }
    const bool is_local = search->sources.activation.entry != 0;
    const char *last = series->first_value = is_local ? NULL : spell(search);
    ARRAY_EACH (write, &search->writes) {
        if (mi_is_lost(search->session->mi)) {
            break;
        }
        memcpy(bytes_of(search, write->extent), search->logged.bytes + write->offset,
               search->sources.watched.items[write->extent].size);
        const bool has_more = search->is_by_tick && write < &array_last(&search->writes) &&
                              write[1].tick == write->tick;
        const char *value = write->is_shown && !has_more ? spell(search) : NULL;
        if (value != NULL && (last == NULL || strcmp(value, last) != 0)) {
            if (!add_reading(search, write, value, error)) {
                return false;
            }
            last = value;
        }
    }
    /* If gdb was lost on the way, this gives the reason. */
    return mi_tell(search->session->mi, "-list-features", NULL, error);
}

bool query_changes(struct query_session *session, struct scope scope, const char *expression,
                   bool is_by_tick, struct series *series, struct error *error)
{
    SCOPED(search_free)
    struct change_search search = {.session = session,
                                   scope,
                                   expression,
                                   series,
                                   is_by_tick,
                                   .tick = inspector_tick(session->inspector),
                                   .is_between_ticks = inspector_pause(session->inspector)->place !=
                                                       PAUSE_AT_INSTRUCTION};
    if (!sources_find(session, scope, expression, &search.sources, error)) {
        return false;
    }
    search.spelling = find_spelling(&search);
    for (int count = 0; count < REPLAYS_MAX; count++) {
        if (!replay(&search, error) || !read_values(&search, error)) {
            return false;
        }
        if (!sources_add(&search.sources, &search.reads)) {
            return true;
        }
    }
    return error_set(error, "it follows more than %d pointers in a row", REPLAYS_MAX);
}
