/* What a RECORD_PACKET holds. Traces store these numbers, so the list only grows at its end. */
#pragma once

enum packet_kind {
    PACKET_SYN,
    PACKET_SYN_ACK,
    PACKET_ACK,
    PACKET_DATA,
    PACKET_FIN,
    PACKET_PROBE,
    PACKET_RESET,
    PACKET_DATAGRAM,
    PACKET_UNREACHABLE, /* ICMP's answer to a datagram; it has that one's ports, exchanged */
    PACKET_KIND_COUNT
};

enum {
    /* The text begins with the sender's and the receiver's IPv6 addresses. IPv4's are mapped. */
    PACKET_HOST_BYTES = 16,
    PACKET_HOSTS_BYTES = 2 * PACKET_HOST_BYTES,
    /* The most that fits under an IPv4 header. Longer data takes several records. */
    PACKET_DATA_BYTES_MAX = 65495,
    PACKET_DATAGRAM_BYTES_MAX = 65527,
};
