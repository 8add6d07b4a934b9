/* A chain in which each link starts the next: a timer, work in the thread pool, a TCP connection,
 * and a child process. */
#include "require.h"

#include <uv.h>

static uv_loop_t *loop;
static uv_tcp_t listener, server, client;
static char received[32];
static size_t received_size;
static int answer;

static void child_ended(uv_process_t *child, int64_t status, int signal_number)
{
    printf("child %d, signal %d\n", (int)status, signal_number);
    uv_close((uv_handle_t *)child, NULL);
}

static void start_child(void)
{
    static uv_process_t child;
    char *words[] = {"sh", "-c", "exit 3", NULL};
    const uv_process_options_t options = {.file = "sh", .args = words, .exit_cb = child_ended};
    REQUIRE(uv_spawn(loop, &child, &options) == 0);
}

static void give_room(uv_handle_t *handle, size_t wanted, uv_buf_t *room)
{
    (void)handle;
    (void)wanted;
    *room = uv_buf_init(received + received_size, (unsigned)(sizeof received - 1 - received_size));
}

static void server_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room)
{
    (void)room;
    if (size >= 0) {
        received_size += (size_t)size;
        return;
    }
    REQUIRE(size == UV_EOF);
    printf("received %s\n", received);
    uv_close((uv_handle_t *)stream, NULL);
    start_child();
}

static void accept_client(uv_stream_t *stream, int status)
{
    REQUIRE(status == 0 && uv_tcp_init(loop, &server) == 0);
    REQUIRE(uv_accept(stream, (uv_stream_t *)&server) == 0);
    REQUIRE(uv_read_start((uv_stream_t *)&server, give_room, server_read) == 0);
    uv_close((uv_handle_t *)stream, NULL);
}

static void client_wrote(uv_write_t *request, int status)
{
    REQUIRE(status == 0);
    uv_close((uv_handle_t *)request->handle, NULL);
}

static void client_connected(uv_connect_t *request, int status)
{
    static uv_write_t writing;
    const uv_buf_t greeting = uv_buf_init("hello", 5);
    REQUIRE(status == 0 && uv_write(&writing, request->handle, &greeting, 1, client_wrote) == 0);
}

static void start_talking(void)
{
    static uv_connect_t connecting;
    struct sockaddr_in address;
    struct sockaddr *name = (struct sockaddr *)&address;
    int size = sizeof address;
    REQUIRE(uv_ip4_addr("127.0.0.1", 0, &address) == 0);
    REQUIRE(uv_tcp_init(loop, &listener) == 0 && uv_tcp_bind(&listener, name, 0) == 0);
    REQUIRE(uv_listen((uv_stream_t *)&listener, 1, accept_client) == 0);
    REQUIRE(uv_tcp_getsockname(&listener, name, &size) == 0);
    REQUIRE(uv_tcp_init(loop, &client) == 0);
    REQUIRE(uv_tcp_connect(&connecting, &client, name, client_connected) == 0);
}

static void work(uv_work_t *request)
{
    (void)request;
    answer = 42;
}

static void work_ended(uv_work_t *request, int status)
{
    (void)request;
    REQUIRE(status == 0);
    printf("answer %d\n", answer);
    start_talking();
}

static void timer_fired(uv_timer_t *timer)
{
    static uv_work_t request;
    uv_close((uv_handle_t *)timer, NULL);
    REQUIRE(uv_queue_work(loop, &request, work, work_ended) == 0);
}

int main(void)
{
    uv_timer_t timer;
    loop = uv_default_loop();
    REQUIRE(loop != NULL && uv_timer_init(loop, &timer) == 0);
    REQUIRE(uv_timer_start(&timer, timer_fired, 10, 0) == 0);
    REQUIRE(uv_run(loop, UV_RUN_DEFAULT) == 0 && uv_loop_close(loop) == 0);
    return 0;
}
