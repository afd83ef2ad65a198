// What libmpi asks of mpirun: new processes, ports, service names and counters. A request travels
// as a host call. Programs are linked against this: raise channel::layout_version with any change
// to it.
#pragma once

#include "libformats/profile.h"

namespace barempi::formats::launcher {

struct Command {
    std::vector<std::string> arguments; ///< From argv[0] on.
    uint32_t count = 0;
    std::string directory, search_path, host; ///< From the info object, or empty.

    BAREMPI_FIELDS(arguments, count, directory, search_path, host)
};

/// Starts a new world. The reply comes once all of it has started, and its `process` is the first
/// of that world.
struct Spawn {
    std::vector<Command> commands;

    BAREMPI_FIELDS(commands)
};

struct NameCall {
    enum class Kind : uint8_t {
        open_port,  ///< Opens a port. The reply's `text` is its name.
        close_port, ///< Closes `port`.
        accept,     ///< Waits at `port` for a `connect`. The reply has its `process` and a `tag`.
        connect,    ///< Waits at `port` for an `accept`, with the same kind of reply.
        publish,    ///< Publishes `port` under the name `service`.
        unpublish,  ///< Undoes that.
        look_up,    ///< The reply's `text` is the port of `service`.
    };

    Kind kind = Kind::open_port;
    std::string port{}, service{};

    BAREMPI_FIELDS(kind, port, service)
};

/// Adds to a counter that mpirun keeps, which starts again from 0 whenever `era` changes. The
/// reply's `number` is its value before the addition.
struct FetchAndAdd {
    uint64_t counter = 0;
    uint64_t era = 0;
    int64_t amount = 0;

    BAREMPI_FIELDS(counter, era, amount)
};

/// A rank sends this from MPI_Finalize. The reply comes when every other rank has ended or has sent
/// it too, so that no more messages can arrive.
struct Linger {
    uint8_t unused = 0;

    BAREMPI_FIELDS(unused)
};

/// The reply comes when `size` processes have sent this with the same name, and has a `tag`.
struct GroupBarrier {
    std::string name;
    uint32_t size = 0;

    BAREMPI_FIELDS(name, size)
};

using Call =
    std::variant<Spawn, NameCall, FetchAndAdd, Linger, Clock, Events, Summary, GroupBarrier>;

struct Outcome {
    bool failed = false; ///< If this is set, `text` says why.
    std::string text{};
    ProcessId process{};
    uint32_t tag = 0; ///< The two leaders send their first messages with this tag.
    int64_t number = 0;

    BAREMPI_FIELDS(failed, text, process, tag, number)
};

using Reply = std::variant<Outcome>;

} // namespace barempi::formats::launcher
