#include "engine/kernel/sockets/capture.h"

#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/sockets/endpoint.h"
#include "engine/models/network/message.h"
#include "engine/protocol/record.h"

#include <sys/param.h>

void capture_packet(const struct route *route, struct captured packet)
{
    const uint64_t from = emit_node(route->from->node);
    const uint64_t to = emit_node(route->to->node);
    size_t done = 0;
    do {
        const size_t size = packet.kind == PACKET_DATA
                                ? MIN(packet.size - done, PACKET_DATA_BYTES_MAX)
                                : packet.size;
        struct text *text = scratch_text();
        text_append_bytes(text, &packet.from->host, PACKET_HOST_BYTES);
        text_append_bytes(text, &packet.to->host, PACKET_HOST_BYTES);
        text_append_bytes(text, size == 0 ? "" : packet.payload + done, size);
        job_write(&(struct record){
            RECORD_PACKET, text->bytes, text->size,
            .packet = {from, to, packet.kind, packet.is_lost, packet.from->port, packet.to->port,
                       (uint32_t)(packet.sequence + done), packet.acknowledged}});
        done += size;
    } while (done < packet.size);
}
