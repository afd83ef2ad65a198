// Cuts the stream of a link between two proxies into records. A record may announce *bulk* bytes
// that follow it, and those are passed on as they come, without a copy.
#pragma once

#include "libchannel/block.h"
#include "server/mpiproxy/failure.h"

#include <vector>

namespace barempi::proxy {

/// It follows a record's size, and precedes its payload.
struct RecordHeader {
    formats::ProcessId from;
    formats::ProcessId to;
    channel::Routing::Kind kind;
    uint32_t bulk_size = 0;
};

class RecordReader {
  public:
    /// Calls `take(header, payload)` and `take_bulk(bytes)`. Throws JobFailure for a bad size.
    template <typename Take, typename TakeBulk>
    void feed(Bytes bytes, Take take, TakeBulk take_bulk) {
        while (!bytes.empty()) {
            if (bulk_left_ > 0) {
                const Bytes part = cut(bytes, bulk_left_);
                bulk_left_ -= part.size();
                take_bulk(part);
            } else if (partial_.empty() && whole_size(bytes) <= bytes.size()) {
                pass_on(cut(bytes, whole_size(bytes)), take);
            } else {
                const Bytes part = cut(bytes, whole_size(partial_) - partial_.size());
                partial_.insert(partial_.end(), part.begin(), part.end());
                if (partial_.size() == whole_size(partial_)) {
                    pass_on(partial_, take);
                    partial_.clear();
                }
            }
        }
    }

  private:
    using Size = uint32_t;

    static Bytes cut(Bytes& bytes, size_t most) {
        const size_t size = std::min(most, bytes.size());
        return std::exchange(bytes, bytes.subspan(size)).first(size);
    }

    /// Of the record that starts with these bytes, or the least that it can have.
    static size_t whole_size(Bytes start) {
        const Size size = load<Size>(start).value_or(sizeof(RecordHeader));
        if (size < sizeof(RecordHeader) ||
            size > sizeof(RecordHeader) + channel::largest_record(channel::Half::mpi_size)) {
            throw JobFailure(Reason::other, "another node sent a record of an impossible size");
        }
        return sizeof size + size;
    }

    template <typename Take> void pass_on(Bytes record, Take take) {
        const auto header = *load<RecordHeader>(record, sizeof(Size));
        bulk_left_ = header.bulk_size;
        take(header, record.subspan(sizeof(Size) + sizeof header));
    }

    std::vector<std::byte> partial_;
    size_t bulk_left_ = 0;
};

} // namespace barempi::proxy
