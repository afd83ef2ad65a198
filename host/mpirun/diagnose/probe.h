// How mpirun's tools reach into a rank: by a request that returns with the node's answer. The job
// goes on meanwhile.
#pragma once

#include "libwire/messages.h"

#include <functional>

namespace barempi::host {

class Probe {
  public:
    /// Its answer is not `is_done` if the node has refused, or is silent.
    using Ask = std::function<wire::DebugAnswer(wire::Debug)>;

    Probe(Ask ask, uint32_t process) : ask_(std::move(ask)), process_(process) {}

    uint32_t process() const { return process_; }
    wire::DebugAnswer ask(wire::Debug::Kind kind) const { return ask_({process_, kind}); }

    /// Returns as much of the range as can be read.
    std::string read(uint64_t address, size_t size) const {
        std::string data;
        for (size_t wanted = 0; data.size() == wanted && wanted < size;) {
            const auto piece = static_cast<uint32_t>(std::min(size - wanted, wire::Debug::largest));
            data += ask_({process_, wire::Debug::Kind::peek, address + wanted, piece}).data;
            wanted += piece;
        }
        return data.substr(0, size);
    }

    template <Plain T> std::optional<T> read(uint64_t address) const {
        return load<T>(text_bytes(read(address, sizeof(T))));
    }

    template <Plain T> std::vector<T> read_array(uint64_t address, size_t count) const {
        const std::string data = read(address, count * sizeof(T));
        std::vector<T> items(data.size() / sizeof(T));
        put(std::as_writable_bytes(std::span(items)),
            text_bytes(data).first(items.size() * sizeof(T)));
        return items;
    }

    bool write(uint64_t address, Bytes data) const {
        return ask_({process_, wire::Debug::Kind::poke, address, 0, data}).is_done;
    }

  private:
    Ask ask_;
    uint32_t process_;
};

} // namespace barempi::host
