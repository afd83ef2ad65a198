#include "server/mpiproxy/native/linux_client.h"

#include "libchannel/native.h"
#include "libplatform/platform.h"
#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/native/process_group.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <system_error>
#include <unistd.h>

namespace barempi::proxy {
namespace {

posix::Descriptor sized_file(size_t size) {
    posix::Descriptor file = posix::memory_file("barempi");
    posix::check(ftruncate(file.get(), static_cast<off_t>(size)), "cannot size shared memory");
    return file;
}

/// A limit of Linux's, such as that on open files, is the job's failure and not the proxy's.
template <typename Work> auto for_the_job(Work work) {
    try {
        return work();
    } catch (const std::system_error& error) {
        throw JobFailure(Reason::other, error.what());
    }
}

} // namespace

LinuxClient::LinuxClient(unsigned cores, bool pin, bool join_outputs)
    : cores_(cores), join_outputs_(join_outputs),
      pinned_cpus_(pin ? posix::usable_cpus() : std::vector<int>{}),
      event_(posix::check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      poller_(posix::check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

core::Resources LinuxClient::resources() {
    struct sysinfo info {};
    sysinfo(&info);
    return {cores_, info.totalram * info.mem_unit, info.freeram * info.mem_unit};
}

std::optional<core::SharedMemory> LinuxClient::allocate(size_t size, sys::Placement /*placement*/) {
    posix::Descriptor file = for_the_job([&] { return sized_file(size); });
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED) {
        return std::nullopt;
    }
    const MutableBytes bytes(static_cast<std::byte*>(memory), size);
    files_[bytes.data()] = std::move(file);
    return core::SharedMemory(*this, bytes, 0);
}

void LinuxClient::release(MutableBytes memory) {
    files_.erase(memory.data());
    munmap(memory.data(), memory.size());
}

core::Failure LinuxClient::load(const core::Launch& launch) {
    if (!launch.image.empty()) {
        return core::Failure::bad_program;
    }
    if (processes_.empty()) {
        outboxes_ = for_the_job([] { return sized_file(channel::NativeSlave::outboxes_size); });
    }
    // prog --slave ADDRESS RANK COUNT args…
    const channel::NativeSlave slave{.block = files_.at(launch.block.bytes().data()).get(),
                                     .doorbells = files_.at(launch.doorbells.bytes().data()).get(),
                                     .outboxes = outboxes_.get(),
                                     .proxy_event = event_.get(),
                                     .proxy_process = getpid(),
                                     .rank = static_cast<unsigned>(std::stoul(launch.arguments[3])),
                                     .count =
                                         static_cast<unsigned>(std::stoul(launch.arguments[4]))};
    posix::Command command{
        .path = launch.host_path,
        .arguments = launch.arguments,
        .environment = launch.environment,
        .inherited = {slave.block, slave.doorbells, slave.outboxes, slave.proxy_event},
        .directory = launch.directory,
        .stack_size = launch.stack_size,
        .inherits_environment = false};
    command.arguments.erase(command.arguments.begin() + 1, command.arguments.begin() + 5);
    command.environment.push_back(std::string(slave.variable) + "=" + slave.to_text());
    for (unsigned core = 0; !pinned_cpus_.empty() && core < launch.cores.count; core++) {
        command.cpus.push_back(pinned_cpus_[(launch.cores.first + core) % pinned_cpus_.size()]);
    }
    processes_.try_emplace(launch.slot, std::move(command), launch.block.as<channel::Block>(),
                           launch.doorbells.as<channel::DoorbellPage>(), launch.has_input, poller_);
    return core::Failure::none;
}

void LinuxClient::start(unsigned slot) {
    for_the_job([&] { processes_.at(slot).start(join_outputs_); });
}

void LinuxClient::stop(unsigned slot) {
    processes_.at(slot).stop();
}

void LinuxClient::destroy(unsigned slot) {
    processes_.erase(slot);
    constexpr off_t size = channel::Outbox::full_size(); // The slot's next rank expects zeros.
    fallocate(outboxes_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot * size, size);
    std::erase_if(endings_, [&](const core::ProcessEnding& ended) { return ended.slot == slot; });
}

bool LinuxClient::catches(unsigned slot, const channel::RankState& /*state*/, int signal) {
    return process_group::catches(processes_.at(slot).id(), signal);
}

void LinuxClient::signal(unsigned slot, channel::RankState& /*state*/, int signal) {
    process_group::signal(processes_.at(slot).id(), signal);
}

void LinuxClient::pump() {
    std::array<epoll_event, channel::max_slots> events{};
    const int count = epoll_wait(poller_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
        if (const auto found = processes_.find(unsigned{event.data.u32});
            found != processes_.end()) {
            found->second.take_news();
        }
    }
    for (auto& [slot, process] : processes_) {
        process.pump();
        if (auto ending = process.take_ending()) {
            endings_.push_back({slot, *ending});
        }
    }
}

std::optional<core::ProcessEnding> LinuxClient::next_ending() {
    if (endings_.empty()) {
        return std::nullopt;
    }
    const core::ProcessEnding first = endings_.front();
    endings_.erase(endings_.begin());
    return first;
}

std::optional<uint64_t> LinuxClient::quiescent_epoch() {
    std::set<pid_t> ranks;
    for (const auto& [slot, process] : processes_) {
        ranks.insert(process.member());
    }
    Outsiders outsiders(std::move(ranks));
    uint64_t total = 0;
    for (const auto& [slot, process] : processes_) {
        const auto switches = process.rest(outsiders);
        if (!switches) {
            return std::nullopt;
        }
        total += *switches;
    }
    return endings_.empty() ? std::optional(total) : std::nullopt;
}

std::vector<formats::ThreadView>
LinuxClient::inspect(core::RankSpace space, std::span<const formats::CodeMapping> /*libraries*/) {
    return processes_.at(space.slot).inspect();
}

void LinuxClient::wake(const std::atomic<uint32_t>& word) {
    sys::wake(word);
}

void LinuxClient::wait(int other, Nanoseconds deadline) {
    std::array<pollfd, 3> descriptors{
        {{other, POLLIN, 0}, {event_.get(), POLLIN, 0}, {poller_.get(), POLLIN, 0}}};
    posix::wait_for(descriptors, deadline);
    if (eventfd_t count = 0; descriptors[1].revents != 0) {
        eventfd_read(event_.get(), &count);
    }
}

} // namespace barempi::proxy
