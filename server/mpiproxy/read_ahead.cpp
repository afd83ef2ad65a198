#include "server/mpiproxy/read_ahead.h"

namespace barempi::proxy {
namespace {

using formats::FileRequest;

constexpr size_t most_held = mib;
constexpr size_t most_streams = 1024;

} // namespace

bool ReadAhead::take(const wire::HostCall& call, Nanoseconds now) {
    const auto request = load<FileRequest>(call.data);
    if (!request || request->kind == FileRequest::Kind::describe) {
        return false;
    }
    const File file{call.process, request->file};
    const auto size = static_cast<size_t>(request->numbers[0]);
    const bool is_small_step = request->kind == FileRequest::Kind::read && size > 0 &&
                               size <= FileRequest::largest_transfer / 4 &&
                               request->numbers[1] < 0 && request->numbers[2] == 0;
    const auto found = streams_.find(file);
    if (found == streams_.end()) {
        if (is_small_step && streams_.size() < most_streams) {
            streams_[file]; // The second step in a row reads ahead.
        }
        return false;
    }
    Stream& stream = found->second;
    const bool is_in_time = now < stream.lease_end;
    if (is_small_step && is_in_time && answer(call, stream, size)) {
        return true;
    }
    const size_t more = is_in_time ? 2 * stream.more + size : std::max(stream.taken, size);
    settle(file, stream);
    if (!is_small_step || stream.caller || asked_.contains({call.process, call.caller})) {
        streams_.erase(found);
        return false;
    }
    stream.more = std::min({more, room(now), FileRequest::largest_transfer - size}) / size * size;
    stream.lease_end = now + FileRequest::lease;
    stream.caller = call.caller;
    held_ += stream.more;
    asked_[{call.process, call.caller}] = {file, stream.more};
    const FileRequest ahead{FileRequest::Kind::read_ahead,
                            request->file,
                            {request->numbers[0], static_cast<int64_t>(stream.more)}};
    tell(session_, wire::HostCall{call.process, call.caller, bytes_of(ahead)});
    return true;
}

std::optional<Bytes> ReadAhead::take(const wire::HostReply& reply) {
    if (reply.caller == formats::proxy_caller) {
        return std::nullopt;
    }
    const auto asked = asked_.extract({reply.process, reply.caller});
    if (!asked) {
        return reply.data;
    }
    const auto [file, more] = asked.mapped();
    held_ -= more;
    const auto result = std::max<int64_t>(load<int64_t>(reply.data).value_or(0), 0);
    const size_t own = std::min(sizeof result + result, reply.data.size());
    if (const auto found = streams_.find(file);
        found != streams_.end() && found->second.caller == reply.caller) {
        Stream& stream = found->second;
        stream.caller.reset();
        stream.bytes.assign(reply.data.begin() + static_cast<ptrdiff_t>(own), reply.data.end());
        held_ += stream.bytes.size();
    }
    return reply.data.first(own);
}

bool ReadAhead::answer(const wire::HostCall& call, Stream& stream, size_t size) {
    if (!fits(stream.taken, size, stream.bytes.size())) {
        return false;
    }
    std::vector<std::byte> reply(sizeof(int64_t) + size);
    put(put(reply, bytes_of(static_cast<int64_t>(size))),
        Bytes(stream.bytes).subspan(stream.taken, size));
    stream.taken += size;
    ranks_.reply(call.process, call.caller, reply);
    return true;
}

void ReadAhead::settle(File file, Stream& stream) {
    drop_bytes(stream);
    if (const auto taken = static_cast<int64_t>(std::exchange(stream.taken, 0)); taken > 0) {
        const FileRequest seek{FileRequest::Kind::seek, file.second, {taken, SEEK_CUR}};
        tell(session_, wire::HostCall{file.first, formats::proxy_caller, bytes_of(seek)});
    }
}

void ReadAhead::drop_bytes(Stream& stream) {
    held_ -= std::exchange(stream.bytes, {}).size();
}

/// A rank may leave a file open and unread, so now and then this drops what has expired.
size_t ReadAhead::room(Nanoseconds now) {
    if (now >= next_sweep_) {
        next_sweep_ = now + FileRequest::lease;
        for (auto& [file, stream] : streams_) {
            now >= stream.lease_end ? drop_bytes(stream) : void();
        }
    }
    const bool is_plenty = node_.core.resources().free_for_ranks() >= 4 * most_held;
    return is_plenty ? most_held - std::min(held_, most_held) : 0;
}

} // namespace barempi::proxy
