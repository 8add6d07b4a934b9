/* A key-value store on three servers, replicated with a small Raft (Ongaro and Ousterhout, 2014).
 * Two clients add to counters and read them, while servers crash and the network splits.
 *
 *     backtick run key_value.c                           passes
 *     backtick run key_value.c -- -DBUG_REPEATS_WRITES   a request sent again counts twice
 *     backtick run key_value.c -- -DBUG_LOCAL_READS      a leader answers reads on its own
 *     backtick run key_value.c -- -DBUG_FORGETS_VOTE     a restart loses the server's vote
 */
#include <backtick.h>

#include <stdio.h>
#include <string.h>

enum {
    SERVERS = 3,
    MAJORITY = SERVERS / 2 + 1,
    CLIENTS = 2,
    REQUESTS_EACH = 4,
    KEYS = 2,
    LOG_MAX = 100,
    NOBODY = -1,
};

#define HEARTBEAT BT_MS(20)
#define ELECTION_TIMEOUT_MS 40 /* and up to as much again */
#define CLIENT_TIMEOUT BT_MS(50)

/* Adds to the key's value and returns the sum, so adding 0 is a read. */
struct request {
    int client, serial, key, add;
};
struct reply {
    int serial, value;
};
struct redirect {
    int serial, leader;
};
struct campaign {
    int term, log_length, last_term;
};
struct vote {
    int term;
    bool granted;
};
/* Offers the entry that follows the first `after`. With no entry_term it is only a heartbeat. */
struct append {
    int term, after, after_term, committed, entry_term, client, serial, key, add;
};
/* `length` is how much of the log matches, or on a refusal where to try next. */
struct appended {
    int term, length;
    bool accepted;
};
BT_STRUCT(request, client, serial, key, add);
BT_STRUCT(reply, serial, value);
BT_STRUCT(redirect, serial, leader);
BT_STRUCT(campaign, term, log_length, last_term);
BT_STRUCT(vote, term, granted);
BT_STRUCT(append, term, after, after_term, committed, entry_term, client, serial, key, add);
BT_STRUCT(appended, term, length, accepted);

#define SEND(to, type, ...) bt_send_value(to, #type, &type##_type, &(struct type){__VA_ARGS__})

struct entry {
    int term;
    struct request request;
};

/* A crash leaves globals alone, so these stand for disks. */
static struct disk {
    int term, voted_for, log_length;
    struct entry log[LOG_MAX];
} disks[SERVERS];
static int serials[CLIENTS]; /* the last that each client used */

enum role {
    FOLLOWER,
    CANDIDATE,
    LEADER
};

/* Node memory, which a crash zeroes. */
struct server {
    int id;
    struct disk *disk;
    enum role role;
    int leader, committed;
    int values[KEYS];
    struct reply last_reply[CLIENTS];
    bt_timer *election;
    bool has_vote_of[SERVERS];
    int sent[SERVERS], matched[SERVERS]; /* lengths of each follower's log, as its leader sees it */
};

static const char *const server_names[SERVERS] = {"n1", "n2", "n3"};
static const char *const client_names[CLIENTS] = {"ann", "bob"};
static bt_node *servers[SERVERS], *clients[CLIENTS];

/* What the test knows and no node does. */
static struct {
    int latest_term_led, its_leader;
    int added[KEYS]; /* by all the requests made so far */
    int seen[KEYS];  /* the most that any client has been told */
    int answered[CLIENTS];
} truth;

static int term_at(const struct disk *disk, int length)
{
    return length == 0 ? 0 : disk->log[length - 1].term;
}

static void write_entry(struct disk *disk, int after, struct entry entry)
{
    BT_CHECK(after < LOG_MAX, "the log is full");
    disk->log[after] = entry;
    disk->log_length = after + 1;
}

static void commit_up_to(struct server *self, int length)
{
    while (self->committed < length) {
        const struct request *request = &self->disk->log[self->committed++].request;
        struct reply *last = &self->last_reply[request->client];
#ifdef BUG_REPEATS_WRITES
        const bool is_new = request->serial >= last->serial;
#else
        const bool is_new = request->serial > last->serial;
#endif
        if (is_new) {
            self->values[request->key] += request->add;
            *last = (struct reply){request->serial, self->values[request->key]};
        }
        if (self->role == LEADER) {
            SEND(clients[request->client], reply, last->serial, last->value);
        }
    }
}

static void send_append(struct server *self, int peer)
{
    const struct disk *disk = self->disk;
    const int after = self->sent[peer];
    struct entry entry = {0};
    if (after < disk->log_length) {
        entry = disk->log[after];
        self->sent[peer]++;
    }
    SEND(servers[peer], append, disk->term, after, term_at(disk, after), self->committed,
         entry.term, entry.request.client, entry.request.serial, entry.request.key,
         entry.request.add);
}

static void replicate(void *server)
{
    struct server *self = server;
    for (int peer = 0; peer < SERVERS && self->role == LEADER; peer++) {
        if (peer != self->id) {
            send_append(self, peer);
        }
    }
}

static void stand_for_election(void *server);

static void put_off_election(struct server *self)
{
    const uint64_t jitter_ms = bt_random("timeout", ELECTION_TIMEOUT_MS);
    bt_timer_cancel(self->election);
    self->election =
        bt_after("election", BT_MS(ELECTION_TIMEOUT_MS + (int)jitter_ms), stand_for_election, self);
}

static void enter_term(struct server *self, int term)
{
    if (self->role == LEADER) {
        bt_log("stepping down for term %d", term);
        put_off_election(self);
    }
    self->role = FOLLOWER;
    self->leader = NOBODY;
    self->disk->term = term;
    self->disk->voted_for = NOBODY;
}

static void stand_for_election(void *server)
{
    struct server *self = server;
    struct disk *disk = self->disk;
    enter_term(self, disk->term + 1);
    bt_log("standing in term %d", disk->term);
    self->role = CANDIDATE;
    disk->voted_for = self->id;
    for (int peer = 0; peer < SERVERS; peer++) {
        self->has_vote_of[peer] = peer == self->id;
        if (peer != self->id) {
            SEND(servers[peer], campaign, disk->term, disk->log_length,
                 term_at(disk, disk->log_length));
        }
    }
    put_off_election(self);
}

static void take_office(struct server *self)
{
    const int term = self->disk->term;
    bt_log("leading term %d", term);
    BT_CHECK(term != truth.latest_term_led, "%s and %s both lead term %d",
             server_names[truth.its_leader], server_names[self->id], term);
    if (term > truth.latest_term_led) {
        truth.latest_term_led = term;
        truth.its_leader = self->id;
    }
    self->role = LEADER;
    self->leader = self->id;
    bt_timer_cancel(self->election);
    for (int peer = 0; peer < SERVERS; peer++) {
        self->sent[peer] = self->disk->log_length;
        self->matched[peer] = 0;
    }
    replicate(self);
}

static void on_campaign(struct server *self, int peer, const struct campaign *campaign)
{
    struct disk *disk = self->disk;
    const int last_term = term_at(disk, disk->log_length);
    const bool is_up_to_date = campaign->last_term != last_term
                                   ? campaign->last_term > last_term
                                   : campaign->log_length >= disk->log_length;
    const bool granted = campaign->term == disk->term && is_up_to_date &&
                         (disk->voted_for == NOBODY || disk->voted_for == peer);
    if (granted) {
        disk->voted_for = peer;
        put_off_election(self);
    }
    SEND(servers[peer], vote, disk->term, granted);
}

static void on_vote(struct server *self, int peer, const struct vote *vote)
{
    if (self->role != CANDIDATE || vote->term != self->disk->term || !vote->granted) {
        return;
    }
    self->has_vote_of[peer] = true;
    int votes = 0;
    for (int voter = 0; voter < SERVERS; voter++) {
        votes += self->has_vote_of[voter];
    }
    if (votes >= MAJORITY) {
        take_office(self);
    }
}

static void on_append(struct server *self, int peer, const struct append *append)
{
    struct disk *disk = self->disk;
    if (append->term < disk->term) {
        SEND(servers[peer], appended, disk->term, 0, false);
        return;
    }
    self->role = FOLLOWER;
    self->leader = peer;
    put_off_election(self);
    if (append->after > disk->log_length || term_at(disk, append->after) != append->after_term) {
        const int retry = append->after > disk->log_length ? disk->log_length : append->after - 1;
        SEND(servers[peer], appended, disk->term, retry, false);
        return;
    }
    const int length = append->after + (append->entry_term != 0);
    /* A late copy of an entry that is already here must not cut off those that follow it. */
    if (append->entry_term != 0 &&
        (length > disk->log_length || term_at(disk, length) != append->entry_term)) {
        const struct request request = {append->client, append->serial, append->key, append->add};
        write_entry(disk, append->after, (struct entry){append->entry_term, request});
    }
    commit_up_to(self, append->committed < length ? append->committed : length);
    SEND(servers[peer], appended, disk->term, length, true);
}

static void on_appended(struct server *self, int peer, const struct appended *appended)
{
    const struct disk *disk = self->disk;
    if (self->role != LEADER || appended->term != disk->term) {
        return;
    }
    if (!appended->accepted) {
        self->sent[peer] = appended->length;
    } else if (appended->length > self->matched[peer]) {
        self->matched[peer] = appended->length;
        int copies = 0;
        for (int holder = 0; holder < SERVERS; holder++) {
            copies += holder == self->id || self->matched[holder] >= appended->length;
        }
        /* An entry of an earlier term can be overwritten even once a majority holds it. */
        if (copies >= MAJORITY && term_at(disk, appended->length) == disk->term) {
            commit_up_to(self, appended->length);
        }
    }
    if (self->sent[peer] < disk->log_length) {
        send_append(self, peer);
    }
}

static void on_request(struct server *self, const struct request *request)
{
    if (self->role != LEADER) {
        SEND(clients[request->client], redirect, request->serial, self->leader);
        return;
    }
#ifdef BUG_LOCAL_READS
    /* It waits until it has committed in its own term, but may have been deposed since. */
    if (request->add == 0 && term_at(self->disk, self->committed) == self->disk->term) {
        SEND(clients[request->client], reply, request->serial, self->values[request->key]);
        return;
    }
#endif
    write_entry(self->disk, self->disk->log_length, (struct entry){self->disk->term, *request});
    replicate(self);
}

static void on_message(struct server *self, const bt_message *message)
{
    if (strcmp(message->label, "request") == 0) {
        on_request(self, message->data);
        return;
    }
    int peer = 0;
    while (servers[peer] != message->from) {
        peer++;
    }
    const int term = *(const int *)message->data; /* every server's message starts with it */
    if (term > self->disk->term) {
        enter_term(self, term);
    }
    if (strcmp(message->label, "append") == 0) {
        on_append(self, peer, message->data);
    } else if (strcmp(message->label, "appended") == 0) {
        on_appended(self, peer, message->data);
    } else if (strcmp(message->label, "campaign") == 0) {
        on_campaign(self, peer, message->data);
    } else {
        on_vote(self, peer, message->data);
    }
}

static void print_status(char *text, size_t size, void *server)
{
    static const char *const roles[] = {"follower", "candidate", "leader"};
    const struct server *self = server;
    if (self->disk == NULL) {
        snprintf(text, size, "down");
    } else {
        snprintf(text, size, "%s, term %d", roles[self->role], self->disk->term);
    }
}

static void run_server(void *its_disk)
{
    struct disk *disk = its_disk;
    struct server *self = bt_node_memory(bt_node_self(), sizeof *self);
    *self = (struct server){.id = (int)(disk - disks), .disk = disk, .leader = NOBODY};
#ifdef BUG_FORGETS_VOTE
    disk->voted_for = NOBODY;
#endif
    bt_watch_with("status", print_status, self);
    bt_watch("voted_for", &disk->voted_for);
    bt_watch("log_length", &disk->log_length);
    bt_watch("committed", &self->committed);
    bt_watch("values", &self->values);
    bt_every("heartbeat", HEARTBEAT, replicate, self);
    put_off_election(self);
    for (bt_message message; bt_receive(&message, BT_FOREVER);) {
        on_message(self, &message);
    }
}

/* Asks until a leader answers. `server` is the client's guess at which that is. */
static int call(const struct request *request, int *server)
{
    for (;;) {
        bt_send_value(servers[*server], "request", &request_type, request);
        bt_message message;
        bool answered = false;
        do {
            answered = bt_receive(&message, CLIENT_TIMEOUT);
        } while (answered && *(const int *)message.data != request->serial);
        if (answered && strcmp(message.label, "reply") == 0) {
            return ((const struct reply *)message.data)->value;
        }
        const int hint = answered ? ((const struct redirect *)message.data)->leader : NOBODY;
        *server = hint != NOBODY ? hint : (*server + 1) % SERVERS;
        if (answered && hint == NOBODY) {
            bt_sleep(HEARTBEAT); /* an election is under way */
        }
    }
}

/* Values only grow. So an answer is at least what anyone had been told when the request was made,
 * and at most the sum of all that has been asked for. */
static void run_client(void *its_serial)
{
    int *last_serial = its_serial;
    const int id = (int)(last_serial - serials);
    int server = id;
    while (truth.answered[id] < REQUESTS_EACH) {
        const int serial = ++*last_serial;
        bt_sleep(BT_MS((int)bt_random("pause", 100)));
        const int key = (int)bt_random("key", KEYS);
        const int add = (int)bt_random("add", 2);
        const int least = truth.seen[key] + add;
        truth.added[key] += add;
        const int value = call(&(struct request){id, serial, key, add}, &server);
        bt_log("%s key %d: %d", add == 0 ? "read" : "raised", key, value);
        BT_CHECK(value >= least, "stale answer: key %d is %d after a client saw %d", key, value,
                 least - add);
        BT_CHECK(value <= truth.added[key], "key %d is %d, but clients added only %d", key, value,
                 truth.added[key]);
        truth.seen[key] = value > truth.seen[key] ? value : truth.seen[key];
        truth.answered[id]++;
    }
}

static bool all_are_answered(void *unused)
{
    (void)unused;
    int answered = 0;
    for (int id = 0; id < CLIENTS; id++) {
        answered += truth.answered[id];
    }
    return answered == CLIENTS * REQUESTS_EACH;
}

BT_TEST(key_value)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .drop = 0.02, .duplicate = 0.02,
               .reorder = true);
    for (int id = 0; id < SERVERS; id++) {
        servers[id] = bt_node_start(server_names[id], run_server, &disks[id]);
    }
    for (int id = 0; id < CLIENTS; id++) {
        clients[id] = bt_node_start(client_names[id], run_client, &serials[id]);
    }
    bt_watch("added", &truth.added);
    bt_watch("seen", &truth.seen);
    bt_offer_faults(.crashes = 3, .down_max = 1, .partitions = 2, .until = BT_MS(600));
    bt_eventually("every request is answered", all_are_answered, NULL, BT_SECONDS(10));
}
