#include "libmpi/launcher/profile_upload.h"

namespace barempi::mpi {
namespace {

namespace calls = formats::launcher;

/// The quickest of several round trips bounds the error best.
calls::ClockReading read_host_clock(LauncherClient& launcher) {
    calls::ClockReading best{.error = never};
    for (int attempt = 0; attempt < 8; attempt++) {
        const Nanoseconds before = sys::now();
        const auto host = launcher.call(calls::Clock{}, MPI_ERR_OTHER).number;
        if (const Nanoseconds half = (sys::now() - before) / 2; half < best.error) {
            best = {before + half, static_cast<Nanoseconds>(host), half};
        }
    }
    return best;
}

} // namespace

Profiler::Level wanted_profile(const ProcessInfo& self) {
    const char* wanted = std::getenv(calls::profile_variable);
    if (!wanted || self.is_alone || self.is_classic) {
        return Profiler::Level::none;
    }
    return std::string_view(wanted) == "trace" ? Profiler::Level::events : Profiler::Level::totals;
}

void start_profile(Profiler& profiler, LauncherClient& launcher) {
    if (profiler.level() == Profiler::Level::events && profiler.journal.began == 0) {
        profiler.journal.first_reading = read_host_clock(launcher);
    }
    if (profiler.level() != Profiler::Level::none) {
        profiler.start();
    }
}

void upload_profile(Profiler& profiler, LauncherClient& launcher) {
    if (!profiler.is_on()) {
        return;
    }
    calls::Summary summary = profiler.stop();
    if (profiler.level() == Profiler::Level::events) {
        summary.last_reading = read_host_clock(launcher);
    }
    profiler.take_events([&](std::span<const calls::Event> events) {
        launcher.call(calls::Events{{events.begin(), events.end()}}, MPI_ERR_OTHER);
    });
    profiler.journal.is_due = 0;
    launcher.call(summary, MPI_ERR_OTHER);
}

} // namespace barempi::mpi
