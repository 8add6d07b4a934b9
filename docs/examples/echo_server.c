/* An ordinary program, with no mention of backtick: an echo server for messages of a fixed size,
 * which takes one read to be one message. TCP may hand over any part of what was written.
 *
 *     backtick run echo_server.c               fails
 *     backtick run echo_server.c -- -DFIXED    passes */
#include <assert.h>
#include <netinet/in.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MESSAGE_BYTES = 8
};

static int listener;

/* Returns 0 at the end of the stream. */
static int read_message(int connection, char *message)
{
#ifdef FIXED
    for (size_t done = 0; done < MESSAGE_BYTES;) {
        const ssize_t size = read(connection, message + done, MESSAGE_BYTES - done);
        if (size <= 0) {
            return 0;
        }
        done += (size_t)size;
    }
    return 1;
#else
    return read(connection, message, MESSAGE_BYTES) > 0;
#endif
}

static void *serve(void *unused)
{
    const int connection = accept(listener, NULL, NULL);
    char message[MESSAGE_BYTES] = "";
    while (read_message(connection, message)) {
        send(connection, message, sizeof message, MSG_NOSIGNAL);
    }
    close(connection);
    return unused;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, 1) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0) {
        return 1;
    }
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(client, (struct sockaddr *)&address, size) < 0) {
        return 1;
    }
    pthread_t server;
    pthread_create(&server, NULL, serve, NULL);

    char echo[MESSAGE_BYTES] = "";
    send(client, "backtick", MESSAGE_BYTES, 0);
    recv(client, echo, sizeof echo, MSG_WAITALL);
    assert(memcmp(echo, "backtick", MESSAGE_BYTES) == 0);
    close(client);
    pthread_join(server, NULL);
    return 0;
}
