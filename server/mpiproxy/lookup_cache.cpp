#include "server/mpiproxy/lookup_cache.h"

namespace barempi::proxy {
namespace {

using formats::FileRequest;

/// Beyond this, further requests all go to mpirun.
constexpr size_t largest_cache = 2 * mib;

/// Whether a request changes nothing, and means the same in every process.
bool is_lookup(Bytes bytes) {
    using Kind = FileRequest::Kind;
    const auto request = take<FileRequest>(bytes);
    if (!request ||
        (request->file < FileRequest::first_cached_file && !as_text(bytes).starts_with('/'))) {
        return false;
    }
    return request->kind == Kind::describe || request->kind == Kind::check_access ||
           request->kind == Kind::read_link ||
           (request->kind == Kind::open && (request->numbers[0] & ~FileRequest::directory) == 0);
}

/// About what an entry takes, with its reply.
size_t cost(std::string_view request) {
    return request.size() + 256;
}

} // namespace

bool LookupCache::take(const wire::HostCall& call) {
    if (!is_lookup(call.data)) {
        return false;
    }
    const Caller caller{call.process, call.caller};
    const auto found = entries_.find(as_text(call.data));
    if (found == entries_.end()) {
        if (size_ < largest_cache && !asked_.contains(caller)) {
            asked_[caller] = entries_.emplace(as_text(call.data), Entry{}).first;
            size_ += cost(as_text(call.data));
        }
        return false;
    }
    if (const auto& reply = found->second.reply) {
        ranks_.reply(call.process, call.caller, *reply);
    } else {
        found->second.waiting.push_back(caller);
    }
    return true;
}

void LookupCache::take(const wire::HostReply& reply) {
    const auto asked = asked_.extract({reply.process, reply.caller});
    if (!asked) {
        return;
    }
    auto& [request, entry] = *asked.mapped();
    for (const auto& [process, caller] : std::exchange(entry.waiting, {})) {
        reply.is_lasting ? ranks_.reply(process, caller, reply.data)
                         : tell(session_, wire::HostCall{process, caller, text_bytes(request)});
    }
    if (reply.is_lasting) {
        entry.reply.emplace(reply.data.begin(), reply.data.end());
    } else {
        size_ -= cost(request);
        entries_.erase(asked.mapped());
    }
}

} // namespace barempi::proxy
