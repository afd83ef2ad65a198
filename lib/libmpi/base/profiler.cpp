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
    launcher::Journal::OpenCall call;
};

constinit thread_local ThreadRecord this_thread;

/// Totals with gaps would mislead.
[[noreturn]] void give_up() {
    abort_job(MPI_ERR_NO_MEM, "there is no memory left for the totals of --profile or --trace");
}

} // namespace

void Profiler::start() {
    journal.began = journal.began != 0 ? journal.began : sys::now();
    journal.is_due = 1;
    is_on_ = true;
}

Profiler::Summary Profiler::stop() {
    end_call();
    is_on_ = false;
    return journal.summarize(calls_, traffic_, sys::now());
}

void Profiler::take_events(FunctionRef<void(std::span<const Event>)> take) {
    for (size_t first = 0; first < journal.event_count; first += Journal::chunk_size) {
        take({chunks_[first / Journal::chunk_size].get(),
              std::min(Journal::chunk_size, journal.event_count - first)});
    }
    journal.event_count = 0;
    chunks_ = {};
}

uint16_t Profiler::thread_number() {
    return this_thread.number ? *this_thread.number : this_thread.number.emplace(threads_++);
}

void Profiler::begin_call(const char* function) noexcept try {
    const std::scoped_lock holding(lock_);
    const auto [entry, is_new] = call_indexes_.try_emplace(function, calls_.size());
    if (is_new) {
        auto& name = calls_.emplace_back().name;
        std::string_view(function).copy(name.data(), name.size() - 1);
        journal.calls = address_of(calls_.data());
        journal.call_count = calls_.size();
    }
    this_thread.call = {sys::now(), entry->second, thread_number()};
    journal.open[thread_number() % journal.open.size()] = this_thread.call;
    if (journal.threads_inside++ == 0) {
        journal.inside_since = this_thread.call.began;
    }
} catch (const std::bad_alloc&) {
    give_up();
}

void Profiler::end_call() noexcept {
    const std::scoped_lock holding(lock_);
    const auto [began, call, thread] = std::exchange(this_thread.call, {});
    if (began == 0) {
        return;
    }
    const Nanoseconds now = sys::now();
    journal.open[thread % journal.open.size()] = {};
    if (--journal.threads_inside == 0) {
        journal.inside += now - journal.inside_since;
    }
    calls_[call].count++;
    calls_[call].time += now - began;
    keep({.time = began, .amount = now - began, .subject = call});
}

void Profiler::count_bytes(ProcessId to, size_t size) noexcept try {
    const std::scoped_lock holding(lock_);
    const auto [entry, is_new] = traffic_indexes_.try_emplace(to, traffic_.size());
    if (is_new) {
        traffic_.push_back({to});
        journal.sent = address_of(traffic_.data());
        journal.sent_count = traffic_.size();
    }
    traffic_[entry->second].messages++;
    traffic_[entry->second].bytes += size;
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
    event.thread = thread_number();
    const size_t index = journal.event_count / Journal::chunk_size;
    if (!chunks_[index] && journal.dropped == 0) {
        chunks_[index].reset(new (std::nothrow) Event[Journal::chunk_size]);
        journal.chunks[index] = address_of(chunks_[index].get());
    }
    if (journal.dropped > 0 || journal.event_count == launcher::most_events || !chunks_[index]) {
        journal.dropped++;
        return;
    }
    chunks_[index][journal.event_count % Journal::chunk_size] = event;
    // Release: mpirun may read the journal between any two instructions.
    std::atomic_thread_fence(std::memory_order_release);
    journal.event_count++;
}

} // namespace barempi::mpi
