// What all the processes of a rank share. It lies in the rank's channel block.
//
// A process that died with one of these locks would stop the others. So a process ends only where
// none of its threads is inside a call, unless the whole rank ends with it.
#pragma once

#include "liblinux/proxy.h"
#include "liblinux/shared_heap.h"
#include "liblinux/task.h"

namespace barempi::liblinux {

struct Family {
    static constexpr unsigned most_tasks = 256;

    SharedHeap heap;
    proxy::Link link{};
    std::atomic<uint32_t> spaces_made = 0;
    std::atomic<uint32_t> threads_made = 0;

    Mutex lock{}; ///< For the tasks and for pipes.
    List<Task, &Task::hook> tasks{};
    unsigned task_count = 0;
    uint32_t tasks_made = 0;
    uint32_t first_id = 0; ///< The rank ends with this process.

    /// Counts the changes to pipes and tasks, for all who wait for one.
    std::atomic<uint32_t> news = 0;
    std::atomic<uint32_t> sleepers = 0;

    Task* find(uint32_t id) const {
        return tasks.find([&](const Task& task) { return task.id == id; });
    }

    bool has_children(const Task& parent) const {
        return tasks.find([&](const Task& task) { return task.parent == &parent; });
    }

    /// `visit` may remove the task that it is given.
    void for_each_task(auto visit) const {
        for (Task* next = tasks.first(); next;) {
            visit(*std::exchange(next, tasks.after(*next)));
        }
    }

    void announce();
};

extern Family* family;

/// The rank's first address space founds the family, and the others find their task in it.
Task& join_family(uint32_t first_id);

/// A moment of the family's news, and of the proxy's.
class News {
  public:
    News();

    /// Sleeps until there is more, or the thread is alerted.
    void await_more(Nanoseconds deadline, bool of_input) const;

  private:
    uint32_t of_family_;
    uint32_t of_proxy_;
};

} // namespace barempi::liblinux
