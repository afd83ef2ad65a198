// What all of the proxy's parts share: the node's settings and its ways to the outside.
#pragma once

#include "libbase/udp_address.h"
#include "libwire/session.h"
#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/images.h"

#include <functional>
#include <map>

namespace barempi::proxy {

struct Settings {
    wire::Key key;
    std::string name;
    std::string board;
    bool classic = false;
    /// How long a waiting rank polls before it sleeps: a few times what it costs to wake it.
    Nanoseconds spin = 200 * microsecond;
    /// How long the proxy polls for the next packet from another node: a few round trips.
    Nanoseconds busy_poll = millisecond;
    /// The programs of the boot image, as LZ4 frames, by name.
    std::map<std::string, Bytes, std::less<>> programs;
    std::map<std::string, Bytes, std::less<>> libraries{}; ///< What those need, likewise.
    std::map<std::string, Bytes, std::less<>> preloaded{}; ///< Cached files, by their hash.
    std::string card{};                                    ///< The model of the network card.
    uint32_t megabits = 0;                                 ///< The speed of its link, if it tells.
    bool binds_ranks = true; ///< On a crowded Linux host, ranks run wherever there is room.
    /// The proxy's own variables, which ranks on Linux can inherit.
    std::vector<std::string> environment{};
    /// `log` writes to the node's log and its console, and `note` to the log alone. `read_log`
    /// returns the log's latest lines.
    std::function<void(std::string_view)> log = [](std::string_view) {};
    std::function<void(std::string_view)> note = [](std::string_view) {};
    std::function<std::string()> read_log = [] { return std::string(); };
};

struct Node {
    Settings settings;
    core::CoreClient& core;
    DatagramSender& network;
    ImageCache cache{core};

    /// The frame of a program in the image. Throws JobFailure.
    Bytes program_frame(std::string_view name) const {
        auto found = settings.programs.find(name);
        if (found == settings.programs.end()) {
            throw JobFailure(Reason::no_such_program, std::string(name));
        }
        return found->second;
    }
};

inline void tell(wire::Session& session, const wire::ToHost& message) {
    session.link().send(formats::encode(message));
}

/// The cache's name for a program in the image, which cannot change while the node is up.
inline wire::ContentHash hash_of_name(std::string_view name) {
    return wire::hash_content(text_bytes(name));
}

} // namespace barempi::proxy
