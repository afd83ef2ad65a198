// Messages as bytes. A message lists its fields once, with BAREMPI_FIELDS; numbers are then written
// in little-endian order, sequences with a 32-bit count, and a variant with its index in one byte.
#pragma once

#include "libbase/fields.h"
#include "libbase/udp_address.h"

#include <variant>
#include <vector>

namespace barempi::formats {

template <typename T>
concept HasFields = requires(T& value) { value.fields(); };

/// A type that is sent as its bytes in memory: it has no padding, and any bit pattern is a valid
/// value.
template <typename T>
concept Raw = std::has_unique_object_representations_v<T> && !HasFields<T> &&
              !std::is_same_v<T, bool> && !std::is_same_v<T, Bytes>;

class Writer {
  public:
    std::vector<std::byte> bytes;

    void write(const Raw auto& value) { append(bytes_of(value)); }
    void write(bool value) { write(static_cast<uint8_t>(value)); }
    void write(const std::string& text) { write(text_bytes(text)); }

    void write(Bytes data) {
        write(static_cast<uint32_t>(data.size()));
        append(data);
    }

    void write(const UdpAddress& address) {
        write(address.ip);
        write(address.port);
    }

    template <typename T> void write(const std::vector<T>& items) {
        write(static_cast<uint32_t>(items.size()));
        for (const T& item : items) {
            write(item);
        }
    }

    void write(const HasFields auto& message) {
        std::apply([&](const auto&... field) { (write(field), ...); }, message.fields());
    }

  private:
    void append(Bytes data) { bytes.insert(bytes.end(), data.begin(), data.end()); }
};

/// Decodes untrusted bytes. It allocates only for items that are really there, whatever a count
/// claims.
class Reader {
  public:
    explicit Reader(Bytes bytes) : rest_(bytes) {}

    bool at_end() const { return rest_.empty(); }

    template <Raw T> bool read(T& value) {
        auto taken = take<T>(rest_);
        value = taken.value_or(value);
        return taken.has_value();
    }

    bool read(bool& value) {
        uint8_t byte = 0;
        const bool present = read(byte);
        value = byte != 0;
        return present;
    }

    /// The result points into the message.
    bool read(Bytes& data) {
        uint32_t size = 0;
        if (!read(size) || size > rest_.size()) {
            return false;
        }
        data = rest_.first(size);
        rest_ = rest_.subspan(size);
        return true;
    }

    bool read(std::string& text) {
        Bytes data;
        const bool present = read(data);
        text = as_text(data);
        return present;
    }

    bool read(UdpAddress& address) { return read(address.ip) && read(address.port); }

    template <typename T> bool read(std::vector<T>& items) {
        uint32_t count = 0;
        bool good = read(count) && count <= rest_.size();
        while (good && items.size() < count) {
            good = read(items.emplace_back());
        }
        return good;
    }

    bool read(HasFields auto& message) {
        return std::apply([&](auto&... field) { return (read(field) && ...); }, message.fields());
    }

  private:
    Bytes rest_;
};

template <typename... Kinds> std::vector<std::byte> encode(const std::variant<Kinds...>& message) {
    Writer writer;
    writer.write(static_cast<uint8_t>(message.index()));
    std::visit([&](const auto& kind) { writer.write(kind); }, message);
    return std::move(writer.bytes);
}

template <typename Variant, size_t Index = 0> std::optional<Variant> decode(Bytes bytes) {
    if constexpr (Index == std::variant_size_v<Variant>) {
        return std::nullopt;
    } else {
        if (load<uint8_t>(bytes) != Index) {
            return decode<Variant, Index + 1>(bytes);
        }
        std::variant_alternative_t<Index, Variant> message{};
        Reader reader(bytes.subspan(1));
        if (!reader.read(message) || !reader.at_end()) {
            return std::nullopt;
        }
        return Variant(std::move(message));
    }
}

} // namespace barempi::formats
