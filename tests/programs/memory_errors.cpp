// With no argument it makes no memory error. With one, it makes that.
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace
{

std::thread worker;
volatile int sink;

[[gnu::noinline]] void throw_after_sharing()
{
    int local = 0;
    std::thread([&] { local++; }).join();
    throw std::runtime_error(std::to_string(local) + " is too long to be kept inside a string");
}

[[gnu::noinline]] void start_with_reference()
{
    int setting = 7;
    worker = std::thread([&] { sink = setting; });
}

void sound()
{
    int local = 0;
    auto shared = std::make_shared<std::vector<std::string>>(3, std::string(40, 'x'));
    for (int turn = 0; turn < 2; turn++) {
        try {
            throw_after_sharing();
        } catch (const std::runtime_error &error) {
            std::thread([&, shared] { local += error.what()[0] + shared->back()[39]; }).join();
        }
    }
}

} // namespace

int main(int count, char **words)
{
    const std::string wanted = count > 1 ? words[1] : "";
    sound();
    if (wanted == "moved") {
        std::vector<int> numbers(10);
        volatile int &first = numbers[0];
        numbers.push_back(1);
        sink = first;
    } else if (wanted == "captured") {
        start_with_reference();
        worker.join();
    }
}
