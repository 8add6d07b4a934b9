#include "formats/show/wire.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

enum {
    HOP_LIMIT = 64,
    /* The simulator has no acknowledgements of its own, so the window is too wide to look full. */
    WINDOW_SHIFT = 14,
};

const char *wire_host(const struct trace_endpoint *endpoint, size_t *size)
{
    struct in6_addr host;
    memcpy(&host, endpoint->host, sizeof host);
    *size = IN6_IS_ADDR_V4MAPPED(&host) ? sizeof(struct in_addr) : sizeof host;
    return endpoint->host + sizeof host - *size;
}

static bool is_v4(const struct trace_packet *packet)
{
    size_t size = 0;
    wire_host(&packet->from, &size);
    return size == sizeof(struct in_addr);
}

/* RFC 1071. */
static uint64_t add_words(uint64_t sum, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        sum += (uint64_t)(unsigned char)bytes[at] << (at % 2 == 0 ? 8 : 0);
    }
    return sum;
}

static uint16_t checksum_of(uint64_t sum)
{
    while (sum > UINT16_MAX) {
        sum = (sum >> 16) + (sum & UINT16_MAX);
    }
    return htons((uint16_t)~sum);
}

static void append_tcp(const struct trace_packet *packet, struct text *out)
{
    static const uint8_t flags[PACKET_KIND_COUNT] = {
        [PACKET_SYN] = TH_SYN,           [PACKET_SYN_ACK] = TH_SYN | TH_ACK,
        [PACKET_ACK] = TH_ACK,           [PACKET_DATA] = TH_PUSH | TH_ACK,
        [PACKET_FIN] = TH_FIN | TH_ACK,  [PACKET_PROBE] = TH_ACK,
        [PACKET_RESET] = TH_RST | TH_ACK};
    static const uint8_t options[] = {TCPOPT_NOP, TCPOPT_WINDOW, TCPOLEN_WINDOW, WINDOW_SHIFT};
    const size_t options_size = (flags[packet->kind] & TH_SYN) != 0 ? sizeof options : 0;
    const struct tcphdr header = {.th_sport = htons(packet->from.port),
                                  .th_dport = htons(packet->to.port),
                                  .th_seq = htonl(packet->sequence),
                                  .th_ack =
                                      packet->kind == PACKET_SYN ? 0 : htonl(packet->acknowledged),
                                  .th_off = (sizeof header + options_size) / sizeof(uint32_t) & 0xf,
                                  .th_flags = flags[packet->kind],
                                  .th_win = packet->kind == PACKET_RESET ? 0 : UINT16_MAX};
    text_append_bytes(out, &header, sizeof header);
    text_append_bytes(out, options, options_size);
    text_append_bytes(out, packet->payload, packet->payload_size);
}

static void append_udp(const struct trace_packet *packet, struct text *out)
{
    const struct udphdr header = {.uh_sport = htons(packet->from.port),
                                  .uh_dport = htons(packet->to.port),
                                  .uh_ulen =
                                      htons((uint16_t)(sizeof header + packet->payload_size))};
    text_append_bytes(out, &header, sizeof header);
    text_append_bytes(out, packet->payload, packet->payload_size);
}

static void append_ip(const struct trace_packet *packet, uint8_t protocol, size_t size,
                      struct text *out)
{
    if (is_v4(packet)) {
        struct ip header = {.ip_v = IPVERSION,
                            .ip_hl = sizeof header / sizeof(uint32_t),
                            .ip_len = htons((uint16_t)(sizeof header + size)),
                            .ip_off = htons(IP_DF),
                            .ip_ttl = HOP_LIMIT,
                            .ip_p = protocol};
        const size_t skipped = PACKET_HOST_BYTES - sizeof header.ip_src;
        memcpy(&header.ip_src, packet->from.host + skipped, sizeof header.ip_src);
        memcpy(&header.ip_dst, packet->to.host + skipped, sizeof header.ip_dst);
        char bytes[sizeof header];
        header.ip_sum =
            checksum_of(add_words(0, memcpy(bytes, &header, sizeof header), sizeof header));
        text_append_bytes(out, &header, sizeof header);
    } else {
        struct ip6_hdr header = {0};
        header.ip6_flow = htonl(6U << 28);
        header.ip6_plen = htons((uint16_t)size);
        header.ip6_nxt = protocol;
        header.ip6_hlim = HOP_LIMIT;
        memcpy(&header.ip6_src, packet->from.host, sizeof header.ip6_src);
        memcpy(&header.ip6_dst, packet->to.host, sizeof header.ip6_dst);
        text_append_bytes(out, &header, sizeof header);
    }
}

/* It quotes the headers of the datagram that it answers. */
static void append_icmp(const struct trace_packet *packet, struct text *out)
{
    const uint8_t header[sizeof(struct icmphdr)] = {
        is_v4(packet) ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
        is_v4(packet) ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT};
    const struct trace_packet refused = {.from = packet->to, .to = packet->from, .payload = ""};
    text_append_bytes(out, header, sizeof header);
    append_ip(&refused, IPPROTO_UDP, sizeof(struct udphdr), out);
    append_udp(&refused, out);
}

static void fill_checksum(const struct trace_packet *packet, uint8_t protocol, struct text *body,
                          size_t offset)
{
    uint64_t sum = add_words(0, body->bytes, body->size);
    if (protocol != IPPROTO_ICMP) {
        size_t size = 0;
        const char *from = wire_host(&packet->from, &size);
        sum = add_words(sum + protocol + body->size, from, size);
        sum = add_words(sum, packet->to.host + PACKET_HOST_BYTES - size, size);
    }
    /* To UDP, zero means that there is none. */
    const uint16_t checksum =
        protocol == IPPROTO_UDP && checksum_of(sum) == 0 ? UINT16_MAX : checksum_of(sum);
    memcpy(body->bytes + offset, &checksum, sizeof checksum);
}

void wire_append(const struct trace_packet *packet, struct text *out)
{
    SCOPED(text_free) struct text body = {0};
    uint8_t protocol = IPPROTO_TCP;
    size_t checksum_offset = offsetof(struct tcphdr, th_sum);
    if (packet->kind == PACKET_DATAGRAM) {
        protocol = IPPROTO_UDP;
        checksum_offset = offsetof(struct udphdr, uh_sum);
        append_udp(packet, &body);
    } else if (packet->kind == PACKET_UNREACHABLE) {
        protocol = is_v4(packet) ? IPPROTO_ICMP : IPPROTO_ICMPV6;
        checksum_offset = offsetof(struct icmphdr, checksum);
        append_icmp(packet, &body);
    } else {
        append_tcp(packet, &body);
    }
    fill_checksum(packet, protocol, &body, checksum_offset);
    append_ip(packet, protocol, body.size, out);
    text_append_bytes(out, body.bytes, body.size);
}
