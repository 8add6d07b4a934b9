/* `show --format pcap`, as tshark reads it, and the words for what packets carry. */
#include "tests/support/shell.h"

/* It checks the checksums too. */
#define TSHARK                                                                                     \
    "tshark -r run.pcap -N n -o nameres.use_external_name_resolver:FALSE "                         \
    "-o ip.check_checksum:TRUE -o tcp.check_checksum:TRUE -o udp.check_checksum:TRUE "             \
    "-T fields -E separator=/s "
#define STORE                                                                                      \
    "cluster: 1\nnodes:\n"                                                                         \
    "  store: {run: [redis-server, --protected-mode, 'no', --save, ''], ready: {port: 6379}}\n"

Test(pcap, every_kind_of_packet_is_dissected_and_a_stream_is_whole)
{
    shell_enter();
    shell_write("web.pl",
                "use Socket;\n"
                "socket L, AF_INET, SOCK_STREAM, 0; bind L, pack_sockaddr_in(80, INADDR_ANY);\n"
                "listen L, 1;\n"
                "while (accept C, L) {\n"
                "    1 while <C> =~ /\\S/;\n"
                "    print C \"HTTP/1.1 200 OK\\r\\nContent-Length: 5\\r\\n\\r\\nhello\";\n"
                "    close C;\n"
                "}\n");
    shell_write("ask.sh",
                "redis-cli -h store set greeting 'good day'\n"
                "redis-cli -h store mget greeting missing\n"
                "redis-cli -h store frobnicate\n"
                "seq 40000 | redis-cli -h store -x set large\n"
                "exec 3<>/dev/tcp/web/80\n"
                "env printf 'GET /page HTTP/1.1\\r\\nHost: web\\r\\n\\r\\n' >&3; cat <&3\n"
                "echo refused >/dev/tcp/10.0.0.2/81\n"
                "echo four >/dev/udp/10.0.0.2/4000; echo six >/dev/udp/fd00::2/4000\n"
                "sleep 1\n");
    shell_write("cluster.yaml", STORE "  web: {run: [perl, web.pl], ready: {port: 80}}\n"
                                      "workload: {client: {run: [bash, ask.sh]}}\n");
    shell_expect(0, "backtick run cluster.yaml --jobs 1 --mode plain --record && "
                    "backtick show --format pcap >run.pcap");
    const char *packets =
        shell_expect(0,
                     TSHARK "-e ip.src_host -e ipv6.src_host -e _ws.col.Protocol -e _ws.col.Info "
                            "-e _ws.expert.message -e _ws.malformed")
            .out;
    static const char *const wanted[] = {"client  TCP 32768 \u2192 6379 [SYN] Seq=0",
                                         "store  TCP 6379 \u2192 32768 [SYN, ACK] Seq=0 Ack=1",
                                         "client  RESP Request: set greeting good day",
                                         "store  RESP Response: OK",
                                         "[FIN, ACK]",
                                         "client  HTTP GET /page HTTP/1.1",
                                         "web  HTTP HTTP/1.1 200 OK",
                                         "[RST, ACK]",
                                         "client  UDP ",
                                         " ICMP Destination unreachable (Port unreachable)",
                                         " ICMPv6 Destination Unreachable (Port unreachable)"};
    for (size_t at = 0; at < sizeof wanted / sizeof *wanted; at++) {
        expect_contains(packets, wanted[at]);
    }
    expect_lacks(packets, "alformed");
    expect_lacks(packets, "hecksum");
    expect_lacks(packets, "[TCP A");
    expect_lacks(packets, "[TCP Prev");
    expect_lacks(packets, "etransmission");
    shell_expect(0, "tshark -r run.pcap -q -z follow,tcp,raw,3 | grep -x '[0-9a-f]*' | "
                    "perl -ne 'chomp; print pack \"H*\", $_' | tail -n +7 | head -n 40000 >sent && "
                    "seq 40000 | cmp - sent");

    const char *story = shell_expect(0, "backtick show").out;
    expect_contains(story, "deliver tcp:6379 `set greeting \"good day\"` from client");
    expect_contains(story, "send tcp:6379 `\"good day\" (nil)` to client");
    expect_contains(story, "send tcp:6379 `-ERR unknown command 'frobnicate'");
    expect_contains(story, "send tcp:80 `GET /page HTTP/1.1` to web");
    expect_contains(story, "deliver tcp:80 `HTTP/1.1 200 OK \"hello\"` from web");
    expect_contains(story, "send udp:4000 \"four\\n\" to store");
}

Test(pcap, a_segment_that_a_partition_stops_is_seen_again)
{
    shell_enter();
    shell_write("ask.sh", "exec 3<>/dev/tcp/store/6379\n"
                          "for round in 1 2 3 4 5 6; do\n"
                          "    echo -e 'PING\\r' >&3\n"
                          "    read -t 0.15 <&3 || { read <&3; exit 1; }\n"
                          "done\n");
    shell_write("cluster.yaml", STORE "workload: {client: {run: [bash, ask.sh]}}\n"
                                      "faults: {partitions: 1, until: 2s}\n");
    shell_expect(1, "backtick run cluster.yaml --jobs 1 --runs 500 --no-shrink");
    shell_expect(0, "backtick show --format pcap >run.pcap");
    const char *packets =
        shell_expect(0, TSHARK "-Y 'tcp.len > 0' -e frame.comment -e _ws.col.Info").out;
    expect_contains(packets, ", lost ");
    expect_contains(packets, "[TCP Retransmission]");
}
