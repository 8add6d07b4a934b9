#include "recorder/inspect/connection.h"

#include "engine/base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    INTERRUPT = 3,
    ESCAPE_MASK = 0x20,
    TRAILER_BYTES = 3, /* a hash and the checksum */
    /* gdb sends one packet at a time, so more than this is not from gdb. */
    INPUT_BYTES_MAX = 64 * CONNECTION_PACKET_BYTES_MAX
};

static int hex_digit(char letter)
{
    const char *const digits = "0123456789abcdef";
    const char *found =
        letter == '\0' ? NULL : strchr(digits, letter >= 'A' ? letter | ' ' : letter);
    return found == NULL ? -1 : (int)(found - digits);
}

void hex_append(struct text *out, const void *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; size > 0; byte++, size--) {
        const char pair[] = {"0123456789abcdef"[*byte / 16], "0123456789abcdef"[*byte % 16]};
        text_append_bytes(out, pair, sizeof pair);
    }
}

bool hex_take(const char **cursor, uint64_t *number, char after)
{
    const char *at = *cursor;
    for (*number = 0; hex_digit(*at) >= 0 && *number >> 60 == 0; at++) {
        *number = *number * 16 + (uint64_t)hex_digit(*at);
    }
    if (at == *cursor || hex_digit(*at) >= 0 || (after != '\0' && *at != after)) {
        return false;
    }
    *cursor = at + (after != '\0');
    return true;
}

bool hex_decode(const char *pairs, struct text *out)
{
    for (; hex_digit(pairs[0]) >= 0 && hex_digit(pairs[1]) >= 0; pairs += 2) {
        const char byte = (char)(hex_digit(pairs[0]) * 16 + hex_digit(pairs[1]));
        text_append_bytes(out, &byte, 1);
    }
    return *pairs == '\0';
}

/* The file is removed at once. Our descriptor of it still leads there, for those who may look. */
bool connection_listen_privately(struct connection *connection, struct error *error)
{
    *connection = (struct connection){socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), .name = -1};
    SCOPED(text_free) struct text folder = {0};
    const char *temporary = getenv("TMPDIR");
    text_format(&folder, "%s/backtick-XXXXXX",
                temporary == NULL || *temporary == '\0' ? "/tmp" : temporary);
    if (connection->socket < 0 || mkdtemp(folder.bytes) == NULL) {
        return error_set(error, "cannot make a socket for gdb in %s: %s", folder.bytes,
                         strerror(errno));
    }
    /* By way of the descriptor, since a socket's path may have only about 100 bytes. */
    const int parent = open(folder.bytes, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/gdb", parent);
    if (bind(connection->socket, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(connection->socket, 1) == 0) {
        connection->name = open(address.sun_path, O_PATH | O_CLOEXEC);
    }
    const int reason = errno;
    unlink(address.sun_path);
    close(parent);
    rmdir(folder.bytes);
    snprintf(connection->address, sizeof connection->address, "/proc/%d/fd/%d", (int)getpid(),
             connection->name);
    return connection->name >= 0 ||
           error_set(error, "cannot make a socket for gdb: %s", strerror(reason));
}

bool connection_listen_on_port(struct connection *connection, uint16_t port, struct error *error)
{
    *connection = (struct connection){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), .name = -1};
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int yes = 1;
    if (connection->socket < 0 ||
        setsockopt(connection->socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        setsockopt(connection->socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) != 0 ||
        bind(connection->socket, (struct sockaddr *)&address, size) != 0 ||
        listen(connection->socket, 1) != 0 ||
        getsockname(connection->socket, (struct sockaddr *)&address, &size) != 0) {
        return error_set(error, "cannot listen on 127.0.0.1:%u: %s", port, strerror(errno));
    }
    snprintf(connection->address, sizeof connection->address, "127.0.0.1:%u",
             ntohs(address.sin_port));
    return true;
}

static void hang_up(struct connection *connection)
{
    if (connection->socket >= 0) {
        close(connection->socket);
    }
    connection->socket = -1;
}

void connection_close(struct connection *connection)
{
    hang_up(connection);
    if (connection->name >= 0) {
        close(connection->name);
    }
    text_free(&connection->input);
    text_free(&connection->last_sent);
}

bool connection_receive(struct connection *connection)
{
    if (connection->socket < 0) {
        return false;
    }
    if (!connection->is_connected) {
        const int accepted = accept4(connection->socket, NULL, NULL, SOCK_CLOEXEC);
        if (accepted >= 0 || errno != EINTR) {
            hang_up(connection);
            connection->socket = accepted;
            connection->is_connected = true;
        }
        return connection->socket >= 0;
    }
    char bytes[CONNECTION_PACKET_BYTES_MAX];
    const ssize_t size = recv(connection->socket, bytes, sizeof bytes, 0);
    if (size > 0 && connection->input.size < INPUT_BYTES_MAX) {
        text_append_bytes(&connection->input, bytes, (size_t)size);
    } else if (size >= 0 || errno != EINTR) {
        hang_up(connection);
    }
    return connection->socket >= 0;
}

static void send_bytes(struct connection *connection, const char *bytes, size_t size)
{
    while (size > 0 && connection->socket >= 0) {
        const ssize_t sent =
            TEMP_FAILURE_RETRY(send(connection->socket, bytes, size, MSG_NOSIGNAL));
        if (sent <= 0) {
            hang_up(connection);
            return;
        }
        bytes += sent;
        size -= (size_t)sent;
    }
}

static uint8_t checksum(const char *bytes, size_t size)
{
    uint8_t sum = 0;
    for (size_t at = 0; at < size; at++) {
        sum = (uint8_t)(sum + (uint8_t)bytes[at]);
    }
    return sum;
}

void connection_send(struct connection *connection, const struct text *packet)
{
    struct text *out = &connection->last_sent;
    text_truncate(out, 0);
    text_append(out, "$");
    for (size_t at = 0; at < packet->size; at++) {
        const char byte = packet->bytes[at];
        if (byte != '\0' && strchr("$#}*", byte) != NULL) {
            text_format(out, "}%c", byte ^ ESCAPE_MASK);
        } else {
            text_append_bytes(out, &byte, 1);
        }
    }
    text_format(out, "#%02x", checksum(out->bytes + 1, out->size - 1));
    send_bytes(connection, out->bytes, out->size);
}

void connection_print(struct connection *connection, const char *text)
{
    SCOPED(text_free) struct text packet = {0};
    text_append(&packet, "O");
    hex_append(&packet, text, strnlen(text, CONNECTION_PACKET_BYTES_MAX / 2 - 1));
    connection_send(connection, &packet);
}

static void drop_input(struct connection *connection, size_t size)
{
    struct text *input = &connection->input;
    memmove(input->bytes, input->bytes + size, input->size - size);
    text_truncate(input, input->size - size);
}

/* Up to the start of the next packet. */
static void take_loose_bytes(struct connection *connection)
{
    const struct text *input = &connection->input;
    size_t count = 0;
    bool must_resend = false;
    for (; count < input->size && input->bytes[count] != '$'; count++) {
        connection->was_interrupted |= input->bytes[count] == INTERRUPT;
        must_resend |= input->bytes[count] == '-' && !connection->skips_acknowledgements;
    }
    if (count > 0) {
        drop_input(connection, count);
    }
    if (must_resend) {
        send_bytes(connection, connection->last_sent.bytes, connection->last_sent.size);
    }
}

bool connection_take(struct connection *connection, struct text *packet)
{
    const struct text *input = &connection->input;
    for (;;) {
        take_loose_bytes(connection);
        const char *end = input->size == 0 ? NULL : memchr(input->bytes, '#', input->size);
        if (end == NULL || input->bytes + input->size < end + TRAILER_BYTES) {
            return false;
        }
        const size_t size = (size_t)(end - input->bytes) - 1;
        const bool is_intact =
            hex_digit(end[1]) >= 0 && hex_digit(end[2]) >= 0 &&
            hex_digit(end[1]) * 16 + hex_digit(end[2]) == checksum(input->bytes + 1, size);
        text_truncate(packet, 0);
        text_append_bytes(packet, input->bytes + 1, size);
        drop_input(connection, 1 + size + TRAILER_BYTES);
        if (!connection->skips_acknowledgements) {
            send_bytes(connection, is_intact ? "+" : "-", 1);
        }
        if (is_intact && size <= CONNECTION_PACKET_BYTES_MAX) {
            return true;
        }
        if (is_intact || connection->skips_acknowledgements) {
            text_truncate(packet, 0);
            text_append(packet, is_intact ? "E.the packet is too long" : "E.the packet is damaged");
            connection_send(connection, packet);
        }
    }
}

bool connection_is_interrupted(struct connection *connection)
{
    if (connection->is_connected &&
        poll(&(struct pollfd){connection->socket, POLLIN, 0}, 1, 0) > 0) {
        connection_receive(connection);
    }
    take_loose_bytes(connection);
    return connection->was_interrupted || connection->socket < 0;
}
