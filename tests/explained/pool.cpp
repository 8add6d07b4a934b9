/* The destructor sets `stopping` without the mutex, so a worker can miss its wake-up. */
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

class Pool
{
    std::mutex mutex;
    std::condition_variable has_job;
    std::deque<std::function<void()>> jobs;
    std::vector<std::thread> workers;
    std::atomic<bool> stopping{false};

    void work()
    {
        for (;;) {
            std::function<void()> job;
            {
                std::unique_lock<std::mutex> lock(mutex);
                has_job.wait(lock, [this] { return stopping || !jobs.empty(); });
                if (jobs.empty())
                    return;
                job = std::move(jobs.front());
                jobs.pop_front();
            }
            job();
        }
    }

  public:
    explicit Pool(int n)
    {
        for (int i = 0; i < n; i++)
            workers.emplace_back([this] { work(); });
    }
    void add(std::function<void()> job)
    {
        {
            std::lock_guard<std::mutex> lock(mutex);
            jobs.push_back(std::move(job));
        }
        has_job.notify_one();
    }
    ~Pool()
    {
        stopping = true;
        has_job.notify_all();
        for (auto &w : workers)
            w.join();
    }
};

int main()
{
    std::atomic<int> done{0};
    {
        Pool pool(2);
        for (int i = 0; i < 3; i++)
            pool.add([&] { done++; });
    }
    assert(done == 3);
}
