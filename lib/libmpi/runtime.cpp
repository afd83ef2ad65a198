#include "libmpi/runtime.h"

namespace barempi::mpi {
namespace {

std::shared_ptr<Communicator> predefine(Engine& engine, MPI_Comm handle, const char* name,
                                        uint32_t context, ProcessId first, uint32_t count) {
    std::vector<Member> members;
    for (uint32_t rank = 0; rank < count; rank++) {
        members.push_back({ProcessId{static_cast<uint32_t>(first) + rank}, context});
    }
    const auto rank = static_cast<int>(Attachment::get().process()) - static_cast<int>(first);
    auto communicator = std::make_shared<Communicator>(engine, members, rank);
    communicator->handle = handle;
    communicator->name = name;
    return communicator;
}

} // namespace

constinit Runtime* active_runtime = nullptr;
constinit Runtime* plain_runtime = nullptr;
constinit bool has_formalities = false;

Runtime::Runtime(int level)
    : world(predefine(engine, MPI_COMM_WORLD, "MPI_COMM_WORLD", contexts::world,
                      Attachment::get().facts().world.first, Attachment::get().world_size())),
      self(predefine(engine, MPI_COMM_SELF, "MPI_COMM_SELF", contexts::self,
                     Attachment::get().process(), 1)),
      thread_level(level) {
    world->is_classic = Attachment::get().facts().classic != 0;
    find_predefined(MPI_INT); // That fills `dense_sizes`.
}

void Runtime::set_threaded(bool has_attendant) {
    const bool is_threaded = has_attendant || thread_level == MPI_THREAD_MULTIPLE;
    if (is_threaded && !held_turns) {
        turns.enter();
    }
    shared_turns = is_threaded ? &turns : nullptr;
    plain_runtime = is_threaded || recording || world->is_classic ? nullptr : this;
    if (!has_formalities && (is_threaded || recording)) {
        has_formalities = true;
    }
}

Communicator* Runtime::find_any(MPI_Comm handle) const {
    const Companion* window = windows.find(reinterpret_cast<MPI_Win>(handle));
    const Companion* companion = window ? window : files.find(reinterpret_cast<MPI_File>(handle));
    return companion                  ? companion->communicator.get()
           : handle == MPI_COMM_WORLD ? world.get()
           : handle == MPI_COMM_SELF  ? self.get()
                                      : communicators.find(handle);
}

/// None is used twice, so a late message can never reach a later communicator.
uint32_t Runtime::new_context() {
    if (next_context_ == 0) {
        abort_job(MPI_ERR_OTHER, "a rank has made 2^30 communicators, which is the limit");
    }
    return std::exchange(next_context_, next_context_ + static_cast<uint32_t>(Traffic::count));
}

MPI_Comm Runtime::publish(std::shared_ptr<Communicator> communicator, const Communicator& parent) {
    if (!communicator) {
        return MPI_COMM_NULL;
    }
    Communicator& made = *communicator;
    made.handle = communicators.add(std::move(communicator));
    count_references(made.errhandler = parent.errhandler, 1);
    return made.handle;
}

void Runtime::withdraw(Communicator& communicator) {
    communicator.attributes.erase_all(communicator.handle);
    count_references(communicator.errhandler, -1);
    if (parent == communicator.handle) {
        parent = MPI_COMM_NULL;
    }
    communicators.remove(communicator.handle);
}

void Runtime::count_references(MPI_Errhandler handler, int change) {
    if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT ||
        handler == MPI_ERRORS_RETURN) {
        return;
    }
    auto* entry = errhandlers.find(handler);
    if (!entry) {
        fail(MPI_ERR_ARG, "the error handler is not one, or has been freed");
    }
    entry->references += change;
    if (entry->references == 0) {
        errhandlers.remove(*entry);
    }
}

/// Sweeping only when their number has doubled keeps the cost per request constant.
void Runtime::adopt(Operations::Entry& operation) {
    operation.in_use = false;
    orphans_.push_back(&operation);
    if (orphans_.size() > next_sweep_) {
        std::erase_if(orphans_, [&](Operations::Entry* orphan) {
            if (orphan->request.complete) {
                remove(*orphan);
            }
            return orphan->request.complete;
        });
        next_sweep_ = 2 * orphans_.size();
    }
}

/// A freed receive may never match, so it is awaited only while some rank could still send.
void Runtime::finish() {
    if (const auto left_over = attendant.lock()) {
        left_over->stop();
    }
    buffered.detach();
    auto finish_those_under_way = [&] {
        for (const Operations::Entry* orphan : orphans_) {
            if (!orphan->request.is_receive || orphan->request.message_size > 0) {
                engine.wait_for(orphan->request);
            }
        }
        engine.flush();
    };
    auto all_complete = [&] {
        std::erase_if(orphans_, [](auto* orphan) { return orphan->request.complete; });
        return orphans_.empty();
    };
    finish_those_under_way();
    if (!engine.test(all_complete) && !Attachment::get().is_alone() && !world->is_classic) {
        engine.await_launcher(formats::encode(formats::launcher::Call{formats::launcher::Linger{}}),
                              all_complete);
    }
    finish_those_under_way();
}

} // namespace barempi::mpi
