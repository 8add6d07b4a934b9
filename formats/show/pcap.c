/* `show --format pcap`. It is the newer format, pcapng, which can name nodes and comment on
 * packets. Its numbers are in the writer's own byte order. */
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/protocol/environment.h"
#include "formats/show/show.h"
#include "formats/show/wire.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_SECTION = 0x0a0d0d0a,
    BLOCK_INTERFACE = 1,
    BLOCK_NAMES = 4,
    BLOCK_PACKET = 6,
    BYTE_ORDER_MARK = 0x1a2b3c4d,
    LINK_RAW_IP = 101,

    ITEM_END = 0,
    ITEM_COMMENT = 1,
    ITEM_TIME_DIGITS = 9,
    ITEM_NAME_V4 = 1,
    ITEM_NAME_V6 = 2,
    NAME_BYTES_MAX = 255,
};

struct capture {
    struct lines *out;
    struct text body; /* of the block in hand */
    struct map named; /* hashes of addresses */
};

static void add_padded(struct text *body, const void *bytes, size_t size)
{
    text_append_bytes(body, bytes, size);
    text_append_bytes(body, "\0\0\0", -size % sizeof(uint32_t));
}

/* An option, or a record of names. */
static void add_item(struct text *body, uint16_t code, const void *bytes, size_t size)
{
    const uint16_t head[] = {code, (uint16_t)size};
    text_append_bytes(body, head, sizeof head);
    add_padded(body, bytes, size);
}

static void end_block(struct capture *capture, uint32_t type)
{
    add_item(&capture->body, ITEM_END, "", 0);
    const uint32_t head[] = {type, (uint32_t)(capture->body.size + 3 * sizeof(uint32_t))};
    lines_put_bytes(capture->out, head, sizeof head);
    lines_put_bytes(capture->out, capture->body.bytes, capture->body.size);
    lines_put_bytes(capture->out, &head[1], sizeof head[1]);
    text_truncate(&capture->body, 0);
}

static void begin(struct capture *capture)
{
    const struct {
        uint32_t mark;
        uint16_t major, minor;
        int64_t size;
    } section = {BYTE_ORDER_MARK, 1, 0, -1};
    text_append_bytes(&capture->body, &section, sizeof section);
    end_block(capture, BLOCK_SECTION);
    const struct {
        uint16_t link, reserved;
        uint32_t size_limit;
    } interface = {LINK_RAW_IP, 0, 0};
    const uint8_t nanosecond_digits = 9;
    text_append_bytes(&capture->body, &interface, sizeof interface);
    add_item(&capture->body, ITEM_TIME_DIGITS, &nanosecond_digits, sizeof nanosecond_digits);
    end_block(capture, BLOCK_INTERFACE);
}

static void add_name(struct capture *capture, const struct trace_endpoint *endpoint)
{
    size_t size = 0;
    const char *host = wire_host(endpoint, &size);
    const uint64_t key = hash_bytes(host, size, 0);
    if (map_get(&capture->named, key).number != 0) {
        return;
    }
    map_put(&capture->named, key, MAP_NUMBER(1));
    struct text *record = &capture->out->scratch;
    text_truncate(record, 0);
    text_append_bytes(record, host, size);
    text_append_bytes(record, endpoint->node, strnlen(endpoint->node, NAME_BYTES_MAX));
    add_item(&capture->body, size == sizeof(struct in_addr) ? ITEM_NAME_V4 : ITEM_NAME_V6,
             record->bytes, record->size + 1);
    end_block(capture, BLOCK_NAMES);
}

static void add_packet(struct capture *capture, const struct trace_tick *tick,
                       const struct trace_packet *packet)
{
    struct text *text = &capture->out->scratch;
    text_truncate(text, 0);
    wire_append(packet, text);
    const uint64_t time = (uint64_t)tick->time_ns + NODE_EPOCH_SECONDS * UINT64_C(1000000000);
    const uint32_t head[] = {0, (uint32_t)(time >> 32), (uint32_t)time, (uint32_t)text->size,
                             (uint32_t)text->size};
    text_append_bytes(&capture->body, head, sizeof head);
    add_padded(&capture->body, text->bytes, text->size);
    text_truncate(text, 0);
    text_format(text, "tick %" PRIu64 "%s", tick->number, packet->is_lost ? ", lost" : "");
    add_item(&capture->body, ITEM_COMMENT, text->bytes, text->size);
    end_block(capture, BLOCK_PACKET);
}

static void add_tick(struct trace *trace, const struct trace_tick *tick, void *context)
{
    (void)trace;
    ARRAY_EACH (packet, &tick->packets) {
        add_name(context, &packet->from);
        add_name(context, &packet->to);
        add_packet(context, tick, packet);
    }
}

bool show_pcap(struct trace *trace, struct lines *out, struct error *error)
{
    if (isatty(fileno(out->stream))) {
        return error_set(error, "a capture is not text; add `> run.pcap` to put it in a file");
    }
    struct capture capture = {.out = out};
    begin(&capture);
    const bool is_whole = show_ticks(trace, add_tick, &capture, out, error);
    text_free(&capture.body);
    map_free(&capture.named);
    return is_whole;
}
