/* What sockets of every protocol share.
 *
 * The system calls check their arguments and go to a table of the protocol's: tcp.c, udp.c or
 * unix.c. States, errors and their order follow Linux's, since programs come to depend on them. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/include/backtick.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/endpoint.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/kernel/user.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/types.h>

struct socket;

/* One send or receive. */
struct envelope {
    struct transfer *transfer;
    int flags;        /* MSG_PEEK and its kin */
    int result_flags; /* for msg_flags */
    bt_time deadline; /* not after the present if it must not wait */
    /* Where to send it, or where to put who sent it. NULL if the caller has no address. */
    struct socket_address *address;
    /* The guest's buffer of ancillary data. */
    long control;
    size_t control_size, control_used;
};

/* Those that return a long answer as the kernel does, and may block. */
struct protocol {
    const char *name;
    int number;
    long (*bind)(struct socket *socket, const struct socket_address *address);
    long (*connect)(struct socket *socket, const struct socket_address *address);
    long (*listen)(struct socket *socket); /* NULL for datagrams */
    long (*shut_down)(struct socket *socket, unsigned directions);
    long (*send)(struct socket *socket, struct envelope *envelope);
    long (*receive)(struct socket *socket, struct envelope *envelope);
    unsigned (*poll)(struct socket *socket);
    /* Its own address or its peer's, whether or not it is still connected. */
    void (*get_name)(const struct socket *socket, bool is_of_peer, struct socket_address *address);
    /* For FIONREAD and TIOCOUTQ. */
    size_t (*count_queued)(struct socket *socket, bool is_outgoing);
    /* As an open file's. */
    void (*close)(struct socket *socket);
};

enum socket_state {
    SOCKET_IDLE, /* new, or its connection is over */
    SOCKET_CONNECTING,
    SOCKET_CONNECTED,
    SOCKET_LISTENING,
};

enum direction {
    DIRECTION_IN = 1,
    DIRECTION_OUT = 2,
    DIRECTION_BOTH = DIRECTION_IN | DIRECTION_OUT
};

/* What connect has last told a program of a TCP socket, which may be out of date. */
enum socket_report {
    REPORTED_NOTHING,
    REPORTED_IN_PROGRESS,
    REPORTED_CONNECTED
};

struct socket {
    struct open_file open;
    const struct protocol *protocol;
    int family, type;
    bt_node *node;
    unsigned references; /* one until it is closed, and one for each pointer from elsewhere */
    enum socket_state state;
    unsigned shut; /* enum direction */
    int error;     /* for the next call to report */
    bool is_closed;
    bool is_unaccepted;
    struct socket_options settings;

    struct list unaccepted; /* a listener's connections, by `accept_link` */
    struct list_link accept_link;
    size_t backlog;

    struct list packets; /* that it has received, unless it is TCP's */
    size_t charged;      /* for packets: those that a Unix socket has sent, or UDP has received */

    /* TCP and UDP. */
    struct endpoint local, remote;
    struct port *port; /* NULL unless it is bound */
    struct list_link port_link;
    bool is_receiver;            /* what comes to its port may be for it */
    bool chose_host, chose_port; /* in bind */
    struct side *side;           /* of its TCP connection, or NULL */
    enum socket_report report;

    /* Unix. */
    const struct socket_address *name; /* NULL if it has none. It lasts for the run. */
    bool owns_name;
    struct socket *peer;
    pid_t peer_process;
    ARRAY(struct socket *) crowd; /* those that have found its queue full */
};

enum {
    SOCKET_READABLE = POLLIN | POLLRDNORM,
    SOCKET_WRITABLE = POLLOUT | POLLWRNORM
};

/* It has no hold yet. */
struct socket *socket_new(const struct protocol *protocol, int family, int type, bt_node *node);
/* As descriptors_need, and fails the call with ENOTSOCK too. */
struct socket *socket_need(long number);

/* These keep its memory, but not the socket open. The second accepts NULL. */
struct socket *socket_refer(struct socket *socket);
void socket_forget(struct socket *socket);

/* Names it for people, after its protocol. */
void socket_set_label(struct socket *socket, const char *text);

/* A new connection for a listener to accept. It is closed if the listener stops first. */
struct socket *socket_new_unaccepted(struct socket *listener);
/* There must be one. */
struct socket *socket_take_unaccepted(struct socket *listener);
void socket_close_unaccepted(struct socket *listener);

static inline bool socket_backlog_is_full(const struct socket *listener)
{
    return listener->unaccepted.count > listener->backlog;
}

/* 0, or the negative errno that was pending. */
long socket_take_error(struct socket *socket);

/* When a wait that begins now, with these MSG_ flags, must end. */
bt_time socket_deadline(const struct socket *socket, enum direction direction, int flags);

/* The events that follow from its error and from what is shut. */
unsigned socket_poll_common(const struct socket *socket);
/* Its state has changed, so all that holds is news, and each wait must look again. */
void socket_notify_state(struct socket *socket);

/* How many bytes a read of a stream waits for: at least 1. */
size_t socket_receive_target(const struct socket *socket, const struct envelope *envelope);

/* The envelope needs no deadline. */
long socket_send(struct socket *socket, struct envelope *envelope);
long socket_receive(struct socket *socket, struct envelope *envelope);

/* Of a process, or with 0 of nobody. */
struct ucred socket_credentials(pid_t process);
