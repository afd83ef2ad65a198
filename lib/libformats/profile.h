// What a rank hands to mpirun in MPI_Finalize, for --profile and --trace. These are requests of
// launcher.h. Times are on the clock of the rank's node.
#pragma once

#include "libbase/time.h"
#include "libformats/codec.h"
#include "libformats/process.h"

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
    int32_t tag = 0;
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

} // namespace barempi::formats::launcher
