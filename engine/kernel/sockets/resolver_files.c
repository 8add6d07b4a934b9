#include "engine/kernel/sockets/resolver_files.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/kernel/sockets/endpoint.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/network/host.h"
#include "engine/platform/arena.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *name, *text;
} fixed_files[] = {
    {"nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\nnetworks: files\n"
                      "protocols: files\nservices: files\n"},
    {"host.conf", "multi on\n"},
    /* For resolvers other than libc's, which are then refused at once. */
    {"resolv.conf", "nameserver 127.0.0.1\n"},
    /* IPv4 comes first, for a client that tries only the first address. */
    {"gai.conf", "precedence ::ffff:0:0/96 100\n"},
};

static void put_file(struct inode *folder, const char *name, const char *text)
{
    struct inode *inode = inode_new(folder->disk, S_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    const size_t size = strlen(text);
    inode->content = (struct content){size, .base = text, .base_size = size};
    entry_set(entry_get(folder, name), inode);
}

static void append_node(const bt_node *node, struct text *out)
{
    const struct endpoint v4 = endpoint_of_node(node, true);
    const struct endpoint v6 = endpoint_of_node(node, false);
    char host[INET6_ADDRSTRLEN];
    text_format(out, "%s %s\n", inet_ntop(AF_INET, &v4.host.s6_addr32[3], host, sizeof host),
                node->name);
    text_format(out, "%s %s\n", inet_ntop(AF_INET6, &v6.host, host, sizeof host), node->name);
}

/* It lasts for the run. */
static const char *hosts_text(void)
{
    static struct text text;
    static size_t listed;
    if (text.size == 0 || listed != hosts.count) {
        listed = hosts.count;
        text = (struct text){0};
        text_append(&text, "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n");
        append_node(node_of_test, &text);
        ARRAY_EACH (host, &hosts) {
            append_node((*host)->node, &text);
        }
    }
    return text.bytes;
}

void resolver_files_prepare(const char *path)
{
    static struct map nodes_listed; /* in each node's files, by its key */
    if (strncmp(path, "/etc", strlen("/etc")) != 0) {
        return;
    }
    const uint64_t listed = map_get(&nodes_listed, run.node->key).number;
    if (listed == hosts.count + 1) {
        return;
    }
    map_put(&nodes_listed, run.node->key, MAP_NUMBER(hosts.count + 1));
    struct inode *folder = entry_get(disk_current()->root, "etc")->inode;
    if (folder == NULL || !S_ISDIR(folder->mode)) {
        return;
    }
    put_file(folder, "hosts", hosts_text());
    if (listed > 0) {
        return;
    }
    put_file(folder, "hostname", arena_string(scratch_format("%s\n", run.node->name)));
    for (size_t at = 0; at < ARRAY_LENGTH(fixed_files); at++) {
        put_file(folder, fixed_files[at].name, fixed_files[at].text);
    }
}
