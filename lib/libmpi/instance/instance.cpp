#include "libmpi/instance/instance.h"

#include "libmpi/comm_create/intercomm_create.h"
#include "libmpi/launcher/profile_upload.h"

namespace barempi::mpi {
namespace {

std::shared_ptr<Communicator> predefine(Engine& engine, MPI_Comm handle, const char* name,
                                        ContextId context, LocalGroup group) {
    auto communicator = std::make_shared<Communicator>(engine, context, std::move(group));
    communicator->handle = handle;
    communicator->name = name;
    return communicator;
}

LocalGroup world_of(const ProcessInfo& process) {
    const auto size = static_cast<int>(process.world_size);
    return {{process.world.first, size},
            {size, [&](int rank) { return process.node_of_rank[rank]; }},
            static_cast<int>(process.world_rank_of(process.id))};
}

} // namespace

Instance::Instance(Transport::Port& port, const ProcessInfo& process, ErrorHandlers& handlers)
    : profiler(wanted_profile(process)), engine(port, profiler, *this),
      comm_world(
          predefine(engine, MPI_COMM_WORLD, "MPI_COMM_WORLD", contexts::world, world_of(process))),
      comm_self(predefine(engine, MPI_COMM_SELF, "MPI_COMM_SELF", contexts::self,
                          {{process.id, 1}, NodeMap::flat(1), 0})),
      errhandlers(handlers) {
    comm_world->is_classic = process.is_classic;
    find_predefined(MPI_INT); // That fills `dense_sizes`, which the fast paths read.
}

/// The lock stays for good, since any thread may begin another session at any time.
void Instance::add_user(int level) {
    if (level == MPI_THREAD_MULTIPLE && !std::exchange(has_threads_, true)) {
        engine.progress.lock.add_reason();
    }
    if (users_++ > 0) {
        return;
    }
    engine.transport.state().phase = formats::Phase::initialized;
    if (!std::exchange(has_started_, true) && self().world.parent != ProcessId::none) {
        connect_to_parents();
    }
    start_profile(profiler, launcher);
    engine.transport.state().journal = profiler.is_on() ? address_of(&profiler.journal) : 0;
}

bool Instance::remove_user() {
    if (--users_ == 0) {
        finish();
    }
    return users_ == 0;
}

void Instance::connect_to_parents() {
    const auto parents = intercomm_create(*comm_world, context_ids, 0, [&] {
        return LeaderLink::through_launcher(self().world.parent, self().world.tag);
    });
    parents->name = "MPI_COMM_PARENT";
    comm_parent = publish(parents, *comm_world);
}

/// It is no barrier: what this rank has sent stays readable until its receivers have read it.
void Instance::finish() {
    if (const auto left_over = progress_thread_.lock()) {
        left_over->stop();
    }
    finish_communication();
    upload_profile(profiler, launcher);
    if (users_ > 0) { // Another thread has begun a session while this one waited.
        start_profile(profiler, launcher);
        return;
    }
    engine.transport.state().phase = formats::Phase::finalized;
    engine.transport.alert_proxy();
}

/// A freed receive may never match, so it is awaited only while some rank could still send.
void Instance::finish_communication() {
    auto finish_those_under_way = [&] {
        requests.wait_for_started_orphans(engine.progress);
        engine.flush();
    };
    auto all_complete = [&] { return requests.sweep_orphans(); };
    buffered.detach();
    while (!own_buffers.empty()) {
        detach_buffer(own_buffers.begin()->first);
    }
    finish_those_under_way();
    if (!engine.progress.test(all_complete) && launcher.is_available()) {
        launcher.call_until(formats::launcher::Linger{}, all_complete);
    }
    finish_those_under_way();
}

Communicator* Instance::find_any(MPI_Comm handle) const {
    const CommunicatorOwner* owner = windows.find(reinterpret_cast<MPI_Win>(handle));
    owner = owner ? owner : files.find(reinterpret_cast<MPI_File>(handle));
    owner = owner ? owner : sessions.find(reinterpret_cast<MPI_Session>(handle));
    return owner                      ? owner->communicator.get()
           : handle == MPI_COMM_WORLD ? comm_world.get()
           : handle == MPI_COMM_SELF  ? comm_self.get()
                                      : communicators.find(handle);
}

MPI_Comm Instance::publish(std::shared_ptr<Communicator> communicator,
                           const Communicator& made_from) {
    return publish(std::move(communicator), made_from.errhandler, made_from.session);
}

MPI_Comm Instance::publish(std::shared_ptr<Communicator> communicator, MPI_Errhandler errhandler,
                           MPI_Session session) {
    if (!communicator) {
        return MPI_COMM_NULL;
    }
    Communicator& made = *communicator;
    made.handle = communicators.add(std::move(communicator));
    made.errhandler = errhandlers.retain(errhandler);
    made.session = session;
    return made.handle;
}

void Instance::withdraw(Communicator& communicator) {
    communicator.attributes.erase_all(communicator.handle);
    detach_buffer(communicator.handle);
    errhandlers.release(communicator.errhandler);
    if (comm_parent == communicator.handle) {
        comm_parent = MPI_COMM_NULL;
    }
    communicators.remove(communicator.handle);
}

BufferedSends& Instance::buffer_for(MPI_Comm comm) {
    const Communicator* communicator = own_buffers.empty() ? nullptr : find_any(comm);
    if (!communicator) {
        return buffered;
    }
    auto found = own_buffers.find(comm);
    found = found != own_buffers.end() ? found : own_buffers.find(communicator->session);
    return found != own_buffers.end() ? found->second : buffered;
}

MutableBytes Instance::detach_buffer(const void* owner) {
    auto entry = own_buffers.extract(owner);
    return entry ? entry.mapped().detach() : MutableBytes{};
}

std::shared_ptr<ProgressThread> Instance::progress_thread() {
    auto thread = progress_thread_.lock();
    if (!thread) {
        progress_thread_ = thread = std::make_shared<ProgressThread>(engine.progress);
    }
    return thread;
}

void Instance::describe(MPI_Comm handle, formats::WaitReport& report) const noexcept {
    const Communicator* communicator = find_any(handle);
    const std::string_view name = communicator ? communicator->name : std::string_view();
    const std::string_view kind = files.find(reinterpret_cast<MPI_File>(handle))     ? "the file "
                                  : !windows.find(reinterpret_cast<MPI_Win>(handle)) ? ""
                                  : name.empty()                                     ? "a window"
                                                 : "the window ";
    auto& field = report.communicator;
    size_t length = kind.copy(field.data(), field.size() - 1);
    length += name.copy(field.data() + length, field.size() - 1 - length);
    field[length] = '\0';
    report.communicator_size = communicator ? communicator->size() : 0;
}

} // namespace barempi::mpi
