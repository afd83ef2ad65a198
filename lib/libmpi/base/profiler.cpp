#include "libmpi/base/profiler.h"

#include "libmpi/base/error.h"
#include "libplatform/platform.h"

#include <algorithm>
#include <utility>

namespace barempi::mpi {
namespace {

namespace launcher = formats::launcher;

struct ThreadRecord {
    std::optional<uint16_t> number;
    const char* function = nullptr;
    Nanoseconds began = 0;
};

constinit thread_local ThreadRecord this_thread;

/// Totals with gaps would mislead.
[[noreturn]] void give_up() {
    abort_job(MPI_ERR_NO_MEM, "there is no memory left for the totals of --profile or --trace");
}

} // namespace

void Profiler::start() {
    summary.began = summary.began != 0 ? summary.began : sys::now();
    is_on_ = true;
}

void Profiler::stop() {
    end_call();
    is_on_ = false;
    summary.ended = sys::now();
    summary.sent.clear();
    for (const auto& [to, traffic] : traffic_) {
        summary.sent.push_back(traffic);
    }
    std::ranges::sort(summary.sent, std::greater{}, &launcher::Traffic::bytes);
    summary.sent.resize(std::min(summary.sent.size(), launcher::Summary::most_partners));
}

void Profiler::begin_call(const char* function) {
    const std::scoped_lock holding(lock_);
    this_thread.function = function;
    this_thread.began = sys::now();
    if (threads_inside_++ == 0) {
        inside_since_ = this_thread.began;
    }
}

void Profiler::end_call() noexcept try {
    const std::scoped_lock holding(lock_);
    const char* function = std::exchange(this_thread.function, nullptr);
    if (!function) {
        return;
    }
    const Nanoseconds now = sys::now();
    if (--threads_inside_ == 0) {
        summary.inside += now - inside_since_;
    }
    const auto [entry, is_new] = call_indexes_.try_emplace(function, summary.calls.size());
    if (is_new) {
        summary.calls.push_back({function});
    }
    launcher::CallTotal& total = summary.calls[entry->second];
    total.count++;
    total.time += now - this_thread.began;
    keep({.time = this_thread.began, .amount = now - this_thread.began, .subject = entry->second});
} catch (const std::bad_alloc&) {
    give_up();
}

void Profiler::count_bytes(ProcessId to, size_t size) noexcept try {
    const std::scoped_lock holding(lock_);
    launcher::Traffic& traffic = traffic_[to];
    traffic = {to, traffic.messages + 1, traffic.bytes + size};
} catch (const std::bad_alloc&) {
    give_up();
}

/// A trace only has to tell the contexts of one pair of ranks apart.
uint32_t Profiler::digest(uint64_t context) {
    return context * 0x9e3779b97f4a7c15 >> 32;
}

void Profiler::note_send(ProcessId to, uint64_t context, int32_t tag, size_t size) {
    count_bytes(to, size);
    keep({sys::now(), size, static_cast<uint32_t>(to), digest(context), tag, Event::Kind::send});
}

void Profiler::note_match(ProcessId from, uint64_t context, int32_t tag, size_t size) {
    keep({sys::now(), size, static_cast<uint32_t>(from), digest(context), tag, Event::Kind::match});
}

/// Once one event is dropped, all later ones are. Otherwise sends and matches could not be paired
/// by counting.
void Profiler::keep(Event event) {
    const std::scoped_lock holding(lock_);
    if (level_ != Level::events) {
        return;
    }
    if (!this_thread.number) {
        this_thread.number = threads_++;
    }
    event.thread = *this_thread.number;
    if (summary.dropped > 0 || events.size() == launcher::most_events) {
        summary.dropped++;
        return;
    }
    try {
        events.push_back(event);
    } catch (const std::bad_alloc&) {
        summary.dropped++;
    }
}

} // namespace barempi::mpi
