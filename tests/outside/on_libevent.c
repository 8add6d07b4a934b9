/* A thread wakes the loop, whose HTTP client then asks its HTTP server. A signal ends it. */
#include "require.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static struct event_base *base;

static void serve(struct evhttp_request *request, void *unused)
{
    (void)unused;
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "you asked for %s",
                        evhttp_request_get_uri(request));
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void answered(struct evhttp_request *request, void *unused)
{
    (void)unused;
    REQUIRE(request != NULL);
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    printf("%d %.*s\n", evhttp_request_get_response_code(request), (int)evbuffer_get_length(body),
           (const char *)evbuffer_pullup(body, -1));
    REQUIRE(kill(getpid(), SIGUSR1) == 0);
}

static void ask(evutil_socket_t descriptor, short what, void *connection)
{
    (void)descriptor;
    (void)what;
    struct evhttp_request *request = evhttp_request_new(answered, NULL);
    REQUIRE(evhttp_make_request(connection, request, EVHTTP_REQ_GET, "/tickets") == 0);
}

static void stop(evutil_socket_t signal_number, short what, void *unused)
{
    (void)what;
    (void)unused;
    printf("signal %d\n", signal_number);
    event_base_loopbreak(base);
}

static void *activate(void *event)
{
    event_active(event, 0, 0);
    return NULL;
}

static uint16_t start_server(void)
{
    struct evhttp *server = evhttp_new(base);
    evhttp_set_gencb(server, serve, NULL);
    struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(server, "127.0.0.1", 0);
    REQUIRE(bound != NULL);
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    REQUIRE(getsockname(evhttp_bound_socket_get_fd(bound), (void *)&address, &size) == 0);
    return ntohs(address.sin_port);
}

int main(void)
{
    REQUIRE(evthread_use_pthreads() == 0);
    base = event_base_new();
    REQUIRE(base != NULL);
    printf("%s\n", event_base_get_method(base));
    struct evhttp_connection *connection =
        evhttp_connection_base_new(base, NULL, "127.0.0.1", start_server());
    REQUIRE(evsignal_add(evsignal_new(base, SIGUSR1, stop, NULL), NULL) == 0);
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, activate, event_new(base, -1, 0, ask, connection)) == 0);
    REQUIRE(event_base_dispatch(base) == 0 && pthread_join(other, NULL) == 0);
    return 0;
}
