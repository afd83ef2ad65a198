#include "libmpi/recorder.h"

#include "libmpi/launcher_calls.h"
#include "libmpi/runtime.h"

namespace barempi::mpi {
namespace {

namespace launcher = formats::launcher;

struct ThreadRecord {
    std::optional<uint16_t> number;
    const char* function = nullptr;
    Nanoseconds began = 0;
};

constinit thread_local ThreadRecord this_thread;

/// The quickest of several round trips bounds the error best.
launcher::ClockReading read_host_clock() {
    launcher::ClockReading best{.error = never};
    for (int attempt = 0; attempt < 8; attempt++) {
        const Nanoseconds before = sys::now();
        const auto host = ask_launcher(launcher::Clock{}, MPI_ERR_OTHER).number;
        if (const Nanoseconds half = (sys::now() - before) / 2; half < best.error) {
            best = {before + half, static_cast<Nanoseconds>(host), half};
        }
    }
    return best;
}

/// Totals with gaps would mislead.
[[noreturn]] void give_up() {
    abort_job(MPI_ERR_NO_MEM, "there is no memory left for the totals of --profile or --trace");
}

} // namespace

constinit Recorder* recorder = nullptr;

std::unique_ptr<Recorder> Recorder::for_this_job() {
    const char* wanted = std::getenv(launcher::profile_variable);
    if (!wanted || Attachment::get().is_alone() || Attachment::get().facts().classic != 0) {
        return nullptr;
    }
    return std::make_unique<Recorder>(std::string_view(wanted) == "trace");
}

void Recorder::start() {
    if (keeps_events_) {
        summary_.first_reading = read_host_clock();
    }
    summary_.began = sys::now();
    recorder = this;
}

void Recorder::deliver() {
    constexpr size_t batch = 128 * kib / sizeof(launcher::Event);
    end_call();
    recorder = nullptr;
    summary_.ended = sys::now();
    if (keeps_events_) {
        summary_.last_reading = read_host_clock();
    }
    while (!events_.empty()) {
        const auto end = events_.begin() + std::min(batch, events_.size());
        ask_launcher(launcher::Events{{events_.begin(), end}}, MPI_ERR_OTHER);
        events_.erase(events_.begin(), end);
    }
    for (const auto& [to, traffic] : traffic_) {
        summary_.sent.push_back(traffic);
    }
    std::ranges::sort(summary_.sent, std::greater{}, &launcher::Traffic::bytes);
    summary_.sent.resize(std::min(summary_.sent.size(), launcher::Summary::most_partners));
    ask_launcher(summary_, MPI_ERR_OTHER);
}

void Recorder::begin_call(const char* function) {
    const std::scoped_lock holding(lock_);
    this_thread.function = function;
    this_thread.began = sys::now();
    if (threads_inside_++ == 0) {
        inside_since_ = this_thread.began;
    }
}

void Recorder::end_call() noexcept try {
    const std::scoped_lock holding(lock_);
    const char* function = std::exchange(this_thread.function, nullptr);
    if (!function) {
        return;
    }
    const Nanoseconds now = sys::now();
    if (--threads_inside_ == 0) {
        summary_.inside += now - inside_since_;
    }
    const auto [entry, is_new] = call_indexes_.try_emplace(function, summary_.calls.size());
    if (is_new) {
        summary_.calls.push_back({function + 1});
    }
    launcher::CallTotal& total = summary_.calls[entry->second];
    total.count++;
    total.time += now - this_thread.began;
    keep({.time = this_thread.began, .amount = now - this_thread.began, .subject = entry->second});
} catch (const std::bad_alloc&) {
    give_up();
}

void Recorder::count_bytes(formats::ProcessId to, size_t size) noexcept try {
    const std::scoped_lock holding(lock_);
    launcher::Traffic& traffic = traffic_[to];
    traffic = {to, traffic.messages + 1, traffic.bytes + size};
} catch (const std::bad_alloc&) {
    give_up();
}

void Recorder::note_send(formats::ProcessId to, const Envelope& envelope, size_t size) {
    count_bytes(to, size);
    keep({sys::now(), size, static_cast<uint32_t>(to), envelope.context, envelope.tag,
          launcher::Event::Kind::send});
}

void Recorder::note_match(formats::ProcessId from, const Envelope& envelope, size_t size) {
    keep({sys::now(), size, static_cast<uint32_t>(from), envelope.context, envelope.tag,
          launcher::Event::Kind::match});
}

/// After one is dropped all are, or sends and matches could not be paired by counting.
void Recorder::keep(launcher::Event event) {
    const std::scoped_lock holding(lock_);
    if (!keeps_events_) {
        return;
    }
    if (!this_thread.number) {
        this_thread.number = threads_++;
    }
    event.thread = *this_thread.number;
    if (summary_.dropped > 0 || events_.size() == launcher::most_events) {
        summary_.dropped++;
        return;
    }
    try {
        events_.push_back(event);
    } catch (const std::bad_alloc&) {
        summary_.dropped++;
    }
}

} // namespace barempi::mpi
