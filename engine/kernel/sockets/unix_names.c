#include "engine/kernel/sockets/unix_names.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/kernel/calls/paths.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_START = offsetof(struct sockaddr_un, sun_path)
};

static struct map abstract_names;

static bool is_valid(const struct socket_address *address)
{
    return address->size > NAME_START && address->size <= sizeof address->un &&
           address->family == AF_UNIX;
}

static bool is_abstract(const struct socket_address *address)
{
    return address->bytes[NAME_START] == '\0';
}

static long path_of(const struct socket_address *address)
{
    return (long)(address->bytes + NAME_START);
}

/* Each type of socket has abstract names of its own. */
static uint64_t key_of(const struct socket *socket, const struct socket_address *address)
{
    return hash_bytes(address->bytes, address->size, socket->node->key + (uint64_t)socket->type);
}

static void set_name(struct socket *socket, const struct socket_address *address)
{
    socket->name = arena_copy(address, sizeof *address);
    socket->owns_name = true;
    struct text *label = scratch_text();
    socket_address_append(address, label);
    socket_set_label(socket, label->bytes);
}

static long bind_abstract(struct socket *socket, const struct socket_address *address)
{
    if (map_get(&abstract_names, key_of(socket, address)).pointer != NULL) {
        return -EADDRINUSE;
    }
    map_put(&abstract_names, key_of(socket, address), MAP_POINTER(socket));
    set_name(socket, address);
    return 0;
}

static long bind_any(struct socket *socket)
{
    static unsigned tried;
    struct socket_address address = {.family = AF_UNIX};
    while (socket->name == NULL) {
        const char *digits = scratch_format("%05x", ++tried);
        const char *end = stpcpy(address.bytes + NAME_START + 1, digits);
        address.size = (socklen_t)(end - address.bytes);
        bind_abstract(socket, &address);
    }
    return 0;
}

/* The file outlives the socket, and its reference is never given up. */
static long bind_path(struct socket *socket, struct socket_address address)
{
    const char *path = (const char *)path_of(&address);
    address.size = (socklen_t)(NAME_START + strlen(path) + 1);
    const long result = paths_make_node(AT_FDCWD, (long)path, S_IFSOCK | ACCESSPERMS, socket);
    if (result == 0) {
        set_name(socket_refer(socket), &address);
    }
    return disk_finish(result == -EEXIST ? -EADDRINUSE : result, "bind a socket to %s",
                       paths_label((long)path));
}

long unix_names_bind(struct socket *socket, const struct socket_address *address)
{
    if (address->size == NAME_START && address->family == AF_UNIX) {
        return bind_any(socket);
    }
    if (!is_valid(address) || socket->name != NULL) {
        return -EINVAL;
    }
    return is_abstract(address) ? bind_abstract(socket, address) : bind_path(socket, *address);
}

void unix_names_release(struct socket *socket)
{
    if (socket->owns_name && is_abstract(socket->name)) {
        map_remove(&abstract_names, key_of(socket, socket->name));
    }
}

long unix_names_find(const struct socket *asker, const struct socket_address *address,
                     struct socket **found)
{
    if (!is_valid(address)) {
        return -EINVAL;
    }
    if (is_abstract(address)) {
        *found = map_get(&abstract_names, key_of(asker, address)).pointer;
    } else {
        struct inode *inode = NULL;
        const long result = paths_find(AT_FDCWD, path_of(address), 0, &inode);
        if (result < 0 || !inode_permits(inode, W_OK)) {
            return result < 0 ? result : -EACCES;
        }
        *found = S_ISSOCK(inode->mode) ? inode->object : NULL;
    }
    return *found == NULL || (*found)->is_closed ? -ECONNREFUSED
           : (*found)->type != asker->type       ? -EPROTOTYPE
                                                 : 0;
}

void unix_names_get(const struct socket *socket, bool is_of_peer, struct socket_address *address)
{
    const struct socket_address *name = (is_of_peer ? socket->peer : socket)->name;
    *address = name != NULL ? *name : (struct socket_address){NAME_START, .family = AF_UNIX};
}
