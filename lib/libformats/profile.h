// What a rank hands to mpirun in MPI_Finalize, for --profile and --trace. These are requests of
// launcher.h. If it never gets there, mpirun reads its Journal. Times are on the clock of the
// rank's node.
#pragma once

#include "libbase/time.h"
#include "libformats/codec.h"
#include "libformats/process.h"

#include <algorithm>

namespace barempi::formats::launcher {

/// This variable in a rank's environment turns recording on. Its value is "profile", or "trace" to
/// record events as well.
constexpr const char* profile_variable = "BAREMPI_RECORD";
constexpr size_t most_events = 250'000;

/// Asks for the time on mpirun's clock, which the reply has in `number`.
struct Clock {
    uint8_t unused = 0;

    BAREMPI_FIELDS(unused)
};

struct ClockReading {
    Nanoseconds node = 0, host = 0;
    Nanoseconds error = 0; ///< The largest possible error of this reading.
};

struct Event {
    enum class Kind : uint16_t { call, send, match };

    Nanoseconds time = 0;
    uint64_t amount = 0;  ///< A call's nanoseconds, or a message's bytes.
    uint32_t subject = 0; ///< An index of Summary::calls, or the other process.
    uint32_t context = 0;
    int32_t tag = 0; ///< For a call, 1 if it has never returned.
    Kind kind = Kind::call;
    uint16_t thread = 0;
};

struct Events {
    std::vector<Event> events;

    BAREMPI_FIELDS(events)
};

struct CallTotal {
    std::string name;
    uint64_t count = 0;
    Nanoseconds time = 0;

    BAREMPI_FIELDS(name, count, time)
};

struct Traffic {
    ProcessId to{};
    uint64_t messages = 0;
    uint64_t bytes = 0;

    BAREMPI_FIELDS(to, messages, bytes)
};

/// A rank's totals. It sends them last, after all of its Events.
struct Summary {
    static constexpr size_t most_partners = 8192; ///< As many as fit a request.

    Nanoseconds began = 0, ended = 0;
    Nanoseconds inside = 0; ///< The time during which any thread was in an MPI call.
    std::vector<CallTotal> calls;
    std::vector<Traffic> sent;
    ClockReading first_reading, last_reading;
    uint64_t dropped = 0; ///< How many events could not be recorded.

    BAREMPI_FIELDS(began, ended, inside, calls, sent, first_reading, last_reading, dropped)
};

/// What a rank has recorded so far, in plain memory that can be read from outside at any moment.
struct Journal {
    static constexpr size_t chunk_size = 4096; ///< In events.

    struct Call {
        std::array<char, 48> name{};
        uint64_t count = 0;
        Nanoseconds time = 0;
    };

    struct OpenCall {
        Nanoseconds began = 0; ///< 0 if there is none.
        uint32_t call = 0;
        uint32_t thread = 0;
    };

    uint64_t is_due = 0; ///< It has something that no Summary has told of.
    Nanoseconds began = 0;
    Nanoseconds inside = 0, inside_since = 0;
    uint64_t threads_inside = 0;
    ClockReading first_reading;
    uint64_t dropped = 0;
    // The addresses of arrays, and their lengths.
    uint64_t calls = 0, call_count = 0;
    uint64_t sent = 0, sent_count = 0;
    std::array<uint64_t, most_events / chunk_size + 1> chunks{};
    uint64_t event_count = 0;
    std::array<OpenCall, 64> open{};

    /// A call that is under way counts up to `now`.
    Summary summarize(std::span<const Call> totals, std::vector<Traffic> traffic,
                      Nanoseconds now) const {
        std::ranges::sort(traffic, std::greater{}, &Traffic::bytes);
        traffic.resize(std::min(traffic.size(), Summary::most_partners));
        Summary summary{began,
                        now,
                        inside + (threads_inside > 0 ? now - inside_since : 0),
                        {},
                        std::move(traffic),
                        first_reading,
                        first_reading,
                        dropped};
        for (const Call& total : totals) {
            summary.calls.push_back({std::string(field_text(total.name)), total.count, total.time});
        }
        for (const OpenCall& each : open) {
            if (each.began != 0 && each.call < totals.size()) {
                summary.calls[each.call].count++;
                summary.calls[each.call].time += now - each.began;
            }
        }
        return summary;
    }
};

} // namespace barempi::formats::launcher
