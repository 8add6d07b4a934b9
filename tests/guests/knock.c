/* knock PORT: tries that port of the loopback by TCP and by UDP, and then takes it for itself. */
#include "tests/guests/sockets.h"

int main(int count, char **words)
{
    if (count != 2) {
        return 2;
    }
    const struct place place = place_at("127.0.0.1", htons((uint16_t)strtoul(words[1], NULL, 10)));
    const int stream = socket(AF_INET, SOCK_STREAM, 0);
    const int datagrams = socket(AF_INET, SOCK_DGRAM, 0);
    const int local = socket(AF_UNIX, SOCK_STREAM, 0);
    const struct place door = {.un = {AF_UNIX, "door"}, .size = sizeof door.un};
    SHOW(connect_to(stream, place));
    SHOW(connect_to(local, door));
    SHOW(sendto(datagrams, "x", 1, 0, &place.any, place.size));
    SHOW(bind_to(stream, place));
    return 0;
}
