#include "liblinux/family.h"

#include "liblinux/descriptors.h"

namespace barempi::liblinux {

constinit Family* family = nullptr;

/// Sequentially consistent, like `await_more`: either this sees the sleeper, or the kernel sees the
/// news before that sleeps.
void Family::announce() {
    news++;
    if (sleepers != 0) {
        sys::kernel::wake(news);
    }
}

Task& join_family(uint32_t first_id) {
    constexpr size_t size = channel::Block::linux_size;
    static_assert(sizeof(Family) + 16 * kib + 16 * kib <= size, "it has room for a task and files");
    const MutableBytes memory = process.block ? MutableBytes(process.block->for_linux)
                                              : MutableBytes(pointer_to(map_anonymous(size)), size);
    if (process.space != 0) {
        family = reinterpret_cast<Family*>(memory.data());
        const LockGuard guard(family->lock);
        return *family->tasks.find([](const Task& task) { return task.space == process.space; });
    }
    family = new (memory.data())
        Family{SharedHeap(memory.subspan(align_up(sizeof(Family), cache_line)))};
    proxy::connect();
    Task& task = *family->heap.make<Task>();
    task.id = task.group = task.session = family->first_id = first_id;
    task.creation_mask = 022;
    family->tasks.push_back(task);
    family->task_count = 1;
    open_standard_streams(task);
    return task;
}

News::News() : of_family_(family->news), of_proxy_(process.block ? proxy::news().load() : 0) {}

void News::await_more(Nanoseconds deadline, bool of_input) const {
    family->sleepers++;
    if (of_input && process.block) {
        proxy::await(of_proxy_, {&family->news, of_family_}, deadline);
    } else {
        sys::kernel::wait({&family->news, of_family_}, deadline);
    }
    family->sleepers--;
}

} // namespace barempi::liblinux
