/* The header and the engine as C++ uses them. */
#include <backtick.h>

#include <condition_variable>
#include <iostream>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

enum class Colour : unsigned char {
    red,
    green
};

struct reply {
    int id;
    char name[8];
    double weights[2];
    Colour colour;
};
BT_STRUCT(reply, id, name, weights, colour);

inline void note_inline(int64_t value)
{
    BT_SOMETIMES(value == 2, "two, in an inline function");
}

template <typename Number> void note_template(Number value, const char *label)
{
    BT_SOMETIMES(value == 1, "one, in a template");
    BT_SOMETIMES(true, label);
}

BT_TEST(values, .runs = 100, .mode = BT_EXHAUSTIVE)
{
    static int counts[2] = {3, 4};
    const size_t two = 2;
    const int64_t chosen = bt_choose(nullptr, 1, two);
    bt_watch("chosen", &chosen);
    bt_watch("counts", counts);
    BT_SOMETIMES(true, "in a plain function");
    note_inline(chosen);
    note_template(chosen, bt_choose_str(nullptr, "left", "right"));
    bt_network(.drop = 0, .latency_max = BT_MS(2), .latency_min = BT_MS(1));
    bt_offer_faults();

    bt_stream *replies = bt_stream_new("replies", &reply_type, BT_ORDERED);
    const bt_items kept = BT_ITEMS(reply, {1, "a", {0.5, 1}, Colour::green}, {2, "b", {}, {}});
    bt_push(replies, kept);
    bt_expect_only(replies, kept);
    bt_stream *numbers = bt_stream_new("numbers", &bt_i64, BT_UNORDERED);
    bt_push(numbers, BT_INTS(1, two));
    bt_expect(numbers, BT_INTS(2, 1));
    bt_expect_no_more(numbers);
    bt_allow("nothing", (void)0);
    std::cout << "chose " << chosen << std::endl;
}

inline void note_never()
{
    BT_SOMETIMES(false, "never reached");
}

BT_TEST(unreached_label)
{
    if (bt_now() < 0) {
        note_never();
    }
}

/* Both tasks are inside a handler at once, and each must rethrow its own exception. */
static void throw_and_yield(void *name)
{
    try {
        try {
            throw std::runtime_error(static_cast<const char *>(name));
        } catch (const std::exception &) {
            bt_yield();
            throw;
        }
    } catch (const std::exception &caught) {
        BT_CHECK(std::string(caught.what()) == static_cast<const char *>(name));
    }
}

BT_TEST(exceptions, .mode = BT_EXHAUSTIVE, .runs = 200)
{
    static char left[] = "left";
    static char right[] = "right";
    bt_task *one = bt_spawn(left, throw_and_yield, left);
    bt_task *other = bt_spawn(right, throw_and_yield, right);
    bt_join(one);
    bt_join(other);
}

BT_TEST(uncaught)
{
    bt_join(bt_spawn(
        "thrower", [](void *) { throw std::runtime_error("lost"); }, nullptr));
}

static std::mutex lock;
static int made, destroyed;

struct Tracked {
    int uses = 0;
    Tracked()
    {
        const std::lock_guard<std::mutex> held(lock);
        made++;
    }
    virtual ~Tracked()
    {
        const std::lock_guard<std::mutex> held(lock);
        destroyed++;
    }
};

BT_TEST(objects, .runs = 200)
{
    auto counted = std::make_shared<int>(1);
    std::once_flag once;
    int attempts = 0;
    const auto work = [counted, &once, &attempts] {
        static Tracked for_all;
        thread_local Tracked for_each;
        BT_CHECK(++for_each.uses == 1 && for_all.uses == 0);
        try {
            std::call_once(once, [&attempts] { attempts++ == 0 ? throw 1 : (void)0; });
        } catch (int) {
        }
    };
    std::thread one(work);
    std::thread other(work);
    one.join();
    other.join();
    BT_CHECK(made == 3 && destroyed == 2 && attempts == 2 && counted.use_count() == 2);
}

BT_TEST(condition, .runs = 200)
{
    std::condition_variable changed;
    bool is_ready = false;
    std::thread producer([&] {
        const std::lock_guard<std::mutex> held(lock);
        is_ready = true;
        changed.notify_one();
    });
    std::unique_lock<std::mutex> held(lock);
    while (!changed.wait_for(held, std::chrono::hours(1), [&] { return is_ready; })) {
    }
    held.unlock();
    producer.join();
}

BT_TEST(lost_update)
{
    static int counter;
    std::thread one([] { counter++; });
    std::thread other([] { counter++; });
    one.join();
    other.join();
    BT_CHECK(counter == 2);
}
