/* A thread pool whose destructor sets `stopping` without the lock, and so loses a wake-up. */
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

class ThreadPool {
public:
    explicit ThreadPool(int count) {
        for (int i = 0; i < count; i++)
            workers.emplace_back([this] { work(); });
    }
    ~ThreadPool() {
        stopping = true;
        changed.notify_all();
        for (auto &worker : workers)
            worker.join();
    }
    void submit(std::function<void()> job) {
        std::lock_guard<std::mutex> guard(mutex);
        jobs.push_back(std::move(job));
        changed.notify_one();
    }
private:
    void work() {
        for (;;) {
            std::function<void()> job;
            {
                std::unique_lock<std::mutex> lock(mutex);
                changed.wait(lock, [this] { return stopping || !jobs.empty(); });
                if (jobs.empty())
                    return;
                job = std::move(jobs.front());
                jobs.pop_front();
            }
            job();
        }
    }
    std::vector<std::thread> workers;
    std::deque<std::function<void()>> jobs;
    std::mutex mutex;
    std::condition_variable changed;
    bool stopping = false;
};

static std::string title = "sum";
static int results[3];

int main() {
    {
        ThreadPool pool(2);
        for (int i = 0; i < 3; i++)
            pool.submit([i] {
                results[i] = i * i + 1;
            });
    }
    std::printf("%d\n", results[2]);
}
