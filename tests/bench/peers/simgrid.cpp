// Five hosts in a ring each pass on a fifth of the messages. A link's latency is fixed in SimGrid,
// so the five are spread from 1 to 10 ms.
#include <simgrid/s4u.hpp>

namespace s4u = simgrid::s4u;

static void pass_tokens(int node, long count)
{
    static char token[64];
    s4u::Mailbox *inbox = s4u::Mailbox::by_name(std::to_string(node));
    s4u::Mailbox *next = s4u::Mailbox::by_name(std::to_string((node + 1) % 5));
    for (; count > 0; count--) {
        s4u::CommPtr sending = next->put_async(token, sizeof token);
        inbox->get<char>();
        sending->wait();
    }
}

int main(int argc, char **argv)
{
    s4u::Engine engine(&argc, argv);
    s4u::NetZone *zone = s4u::create_full_zone("ring");
    s4u::Host *hosts[5];
    for (int node = 0; node < 5; node++) {
        hosts[node] = zone->create_host(std::to_string(node), 1e9)->seal();
    }
    for (int node = 0; node < 5; node++) {
        const s4u::Link *link = zone->create_link(std::to_string(node), 1e9)
                                    ->set_latency(1e-3 + 2.25e-3 * node)
                                    ->seal();
        zone->add_route(hosts[node]->get_netpoint(), hosts[(node + 1) % 5]->get_netpoint(), nullptr,
                        nullptr, {s4u::LinkInRoute(link)});
    }
    zone->seal();
    for (int node = 0; node < 5; node++) {
        s4u::Actor::create("main", hosts[node], pass_tokens, node, std::stol(argv[1]) / 5);
    }
    engine.run();
}
