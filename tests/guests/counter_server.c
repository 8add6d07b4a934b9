/* counter_server serve: adds one to a number in a file for each connection to port 7000, and
 * answers with it. counter_server ask HOST: prints one answer. */
#include <fcntl.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int serve(void)
{
    const int file = open("count", O_RDWR | O_CREAT, 0600);
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000)};
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    usleep(5000);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 8) != 0) {
        perror("listen");
        return 1;
    }
    for (;;) {
        const int client = accept(listener, NULL, NULL);
        int count = 0;
        count = pread(file, &count, sizeof count, 0) == sizeof count ? count + 1 : 1;
        if (pwrite(file, &count, sizeof count, 0) == sizeof count) {
            dprintf(client, "%d\n", count);
        }
        close(client);
    }
}

static int ask(const char *host)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, "7000", &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0) {
        return 2;
    }
    const int server = socket(found->ai_family, SOCK_STREAM, 0);
    /* A peer that has lost power says nothing. */
    setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 50000},
               sizeof(struct timeval));
    char answer[16] = "";
    const bool has_answer = connect(server, found->ai_addr, found->ai_addrlen) == 0 &&
                            recv(server, answer, sizeof answer - 1, MSG_WAITALL) > 0;
    freeaddrinfo(found);
    fputs(answer, stdout);
    return !has_answer;
}

int main(int count, char **words)
{
    return count == 3 && strcmp(words[1], "ask") == 0 ? ask(words[2]) : serve();
}
