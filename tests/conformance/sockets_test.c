#include "tests/support/guests.h"
#include "tests/support/report.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SOCKETS "\"$PROGRAMS/sockets\" "
#define ECHO "backtick run \"$SOURCE/docs/examples/echo_server.c\" "

/* Some of its reads show how much they got, which only the plain answer fixes. */
Test(sockets, tcp_answers_as_on_linux)
{
    expect_same_as_linux("tcp_answers", "", 0);
    shell_expect(0, "backtick exec --mode fuzz --runs 30 --rate short_read=0 --same-output " GUESTS
                    "tcp_answers");
}

Test(sockets, udp_answers_as_on_linux)
{
    expect_same_as_linux("udp_answers", "", 10);
}

Test(sockets, unix_answers_as_on_linux)
{
    expect_same_as_linux("unix_answers", "", 30);
}

Test(sockets, random_calls_are_answered_as_on_linux)
{
    static const char *const kinds[] = {"tcp", "stream", "seqpacket", "dgram"};
    for (int at = 0; at < 12; at++) {
        expect_same_as_linux("socket_walk", formatted("%s %d", kinds[at % 4], at), 0);
    }
}

Test(sockets, the_tests_that_check_themselves_pass)
{
    shell_expect(0, "backtick run " SOCKETS "--test 'passes_*' --runs 500");
    shell_expect(0, "backtick run " SOCKETS "--test 'passes_*' --mode fuzz --runs 500");
}

static void expect_outcomes(const char *arguments, const char *const *expected)
{
    const char *report =
        shell_expect(0, "backtick run --json --mode exhaustive " SOCKETS "%s", arguments).out;
    json_t *leaf = json_item(shell_json(report), "tests", 0);
    json_t *outcomes = json_object_get(leaf, "outcomes");
    size_t count = 0;
    for (; expected[count] != NULL; count++) {
        cr_assert(json_object_get(outcomes, expected[count]) != NULL, "no outcome %s in %s",
                  expected[count], report);
    }
    cr_assert(json_object_size(outcomes) == count, "more outcomes in %s", report);
}

#define EXPECT_OUTCOMES(arguments, ...)                                                            \
    expect_outcomes(arguments, (const char *const[]){__VA_ARGS__, NULL})

Test(sockets, how_much_a_read_returns_is_a_decision)
{
    EXPECT_OUTCOMES("--test reads_fall_short", "8", "1", "4", "7");
    EXPECT_OUTCOMES("--test reads_fall_short --rate short_read=0", "8");
}

Test(sockets, the_schedule_decides_who_accepts)
{
    EXPECT_OUTCOMES("--test either_accepts", "first", "second");
}

Test(sockets, datagrams_are_lost_duplicated_and_reordered)
{
    EXPECT_OUTCOMES("--test datagrams_meet_faults", "<>", "<a>", "<b>", "<aa>", "<bb>", "<ab>",
                    "<ba>", "<aab>", "<aba>", "<baa>", "<abb>", "<bab>", "<bba>", "<aabb>",
                    "<abab>", "<abba>", "<baab>", "<baba>", "<bbaa>");
}

Test(sockets, a_read_may_come_between_two_writes)
{
    expect_contains(
        shell_expect(1, "backtick run " SOCKETS "--test receives_half --rate short_read=0").out,
        "recv(far, bytes, sizeof bytes, flags) == sizeof bytes is false");
}

Test(sockets, a_wait_for_a_peer_without_power_is_a_deadlock)
{
    const char *report =
        shell_expect(1, "backtick run " SOCKETS "--test waits_for_a_crashed_peer").out;
    expect_contains(report, "deadlock");
    expect_contains(report, "test waits to read from tcp 10.0.0.1:");
    expect_contains(report, " to 10.0.0.2:7000");
}

Test(sockets, a_trace_shows_calls_and_segments)
{
    shell_expect(0, "backtick run " SOCKETS "--test story --mode plain --record");
    const char *shown = shell_expect(0, "backtick show").out;
    expect_contains(shown, "to 10.0.0.2:7000>, 10.0.0.2:7000) = 0");
    expect_contains(shown, "to 10.0.0.2:7000>, \"ping\", 4, 0x4000, NULL) = 4");
    const char *landings = shell_expect(0, "backtick show | awk -F '  +' '/^tick/ { time = $2 } "
                                           "$2 ~ /^(deliver|drop)/ { print time \"  \" $2 }'")
                               .out;
    cr_assert_str_eq(landings, "10.000 ms  deliver tcp:7000 SYN from test\n"
                               "20.000 ms  deliver tcp:7000 SYN-ACK from server\n"
                               "30.000 ms  deliver tcp:7000 ACK from test\n"
                               "30.000 ms  deliver tcp:7000 \"ping\" from test\n"
                               "40.000 ms  deliver tcp:7000 \"ping\" from server\n"
                               "50.000 ms  drop tcp:7000 FIN from test (the link is cut)\n"
                               "250.000 ms  deliver tcp:7000 FIN from test\n"
                               "260.000 ms  deliver tcp:7000 FIN from server\n");
    shell_expect(0, "backtick replay");
}

Test(sockets, runs_with_crashes_and_partitions_are_recorded_as_they_were_searched)
{
    for (int seed = 1; seed <= 8; seed++) {
        shell_expect(0,
                     "backtick run " SOCKETS "--test passes_a_stream_has_no_hole --mode fuzz "
                     "--runs 1 --seed %d --record && backtick replay",
                     seed);
    }
}

Test(sockets, an_echo_server_that_assumes_whole_reads_fails)
{
    const char *report = shell_expect(1, ECHO).out;
    expect_contains(report, "assert(memcmp(echo, \"backtick\", MESSAGE_BYTES) == 0) failed");
    expect_contains(report, "1 departure from the plain schedule");
    expect_contains(report, source_place(EXAMPLES "echo_server.c", "return read(connection"));
    shell_expect(1, "backtick replay");
    shell_expect(0, "backtick script -o short.yaml");
    expect_contains(shell_read("short.yaml"), "- read on tcp:32769#1: read ");
    shell_expect(1, ECHO "--script short.yaml");
    shell_expect(0, ECHO "--script short.yaml -- -DFIXED");
    shell_expect(0, ECHO "--runs 3000 -- -DFIXED");
}

static struct pollfd real_socket(int type, struct sockaddr *address, socklen_t size)
{
    const int made = socket(address->sa_family, type, 0);
    cr_assert(bind(made, address, size) == 0 && getsockname(made, address, &size) == 0);
    cr_assert(type != SOCK_STREAM || listen(made, 1) == 0);
    return (struct pollfd){made, POLLIN, 0};
}

Test(sockets, a_guest_cannot_reach_a_real_listener)
{
    shell_enter();
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un door = {AF_UNIX, "door"};
    struct pollfd real[3];
    real[0] = real_socket(SOCK_STREAM, (struct sockaddr *)&loopback, sizeof loopback);
    real[1] = real_socket(SOCK_DGRAM, (struct sockaddr *)&loopback, sizeof loopback);
    real[2] = real_socket(SOCK_STREAM, (struct sockaddr *)&door, sizeof door);
    const char *knock = formatted(GUESTS "knock %d", ntohs(loopback.sin_port));
    const char *answers = shell_expect(0, "backtick exec --runs 3 --show-output %s", knock).out;
    expect_contains(answers, "connect_to(stream, place): ECONNREFUSED");
    expect_contains(answers, "connect_to(local, door): E");
    expect_contains(answers, "bind_to(stream, place) = 0");
    cr_assert(poll(real, 3, 0) == 0);

    /* The same program, run for real, reaches all three. */
    shell_expect(0, "%s", knock);
    cr_assert(poll(real, 3, 1000) == 3);
}
