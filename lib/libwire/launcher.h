// What libmpi asks of mpirun: new processes, meeting places and counters. A request travels as a
// HostCall. Programs are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libwire/recording.h"

namespace barempi::wire::launcher {

struct Command {
    std::vector<std::string> arguments; ///< From argv[0] on.
    uint32_t count = 0;
    std::string directory, search_path, host; ///< From the info object, or empty.

    BAREMPI_FIELDS(arguments, count, directory, search_path, host)
};

/// -> process: the first of the new world, once all of it has started.
struct Spawn {
    std::vector<Command> commands;

    BAREMPI_FIELDS(commands)
};

struct Meet {
    enum class Kind : uint8_t {
        open_port,  ///< -> text: its name
        close_port, ///< `port`
        accept,     ///< `port` -> process, tag: once another process has connected
        connect,    ///< Likewise.
        publish,    ///< `service`, `port`
        unpublish,  ///< `service`, `port`
        look_up,    ///< `service` -> text: the port
    };

    Kind kind = Kind::open_port;
    std::string port{}, service{};

    BAREMPI_FIELDS(kind, port, service)
};

/// Adds to a counter, which is 0 at the start of each era. -> number: what it was
struct Count {
    uint64_t counter = 0;
    uint64_t era = 0;
    int64_t amount = 0;

    BAREMPI_FIELDS(counter, era, amount)
};

/// From a rank in MPI_Finalize. The reply comes when every other has ended or lingers too, and so
/// no message can follow.
struct Linger {
    uint8_t unused = 0;

    BAREMPI_FIELDS(unused)
};

using Request = std::variant<Spawn, Meet, Count, Linger, Clock, Events, Summary>;

struct Outcome {
    bool failed = false; ///< Then `text` says why.
    std::string text{};
    channel::ProcessId process{};
    uint32_t tag = 0; ///< For the first messages between the two leaders.
    int64_t number = 0;

    BAREMPI_FIELDS(failed, text, process, tag, number)
};

using Reply = std::variant<Outcome>;

} // namespace barempi::wire::launcher
