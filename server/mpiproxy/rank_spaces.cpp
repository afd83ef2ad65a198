#include "server/mpiproxy/rank_spaces.h"

#include <cerrno>

namespace barempi::proxy {

using formats::ProcessRequest;

std::optional<int64_t> RankSpaces::serve(const ProcessRequest& request, Bytes strings,
                                         const Program& program) {
    using Kind = ProcessRequest::Kind;
    const auto parent = spaces_.find(request.space);
    const auto child = spaces_.find(request.child);
    if (parent == spaces_.end() || (child == spaces_.end()) != (request.kind <= Kind::load)) {
        return std::nullopt;
    }
    switch (request.kind) {
    case Kind::fork:
        return begin(node_.core.fork({slot_, request.child}, request.space,
                                     {request.entry, request.stack, request.unused}),
                     request.child, {parent->second.program, parent->second.libraries});
    case Kind::strings: {
        std::vector<std::byte>& all = strings_[request.child];
        if (all.size() <= ProcessRequest::most_string_bytes) {
            all.insert(all.end(), strings.begin(), strings.end());
        }
        return strings_.size() <= core::most_children ? std::optional(0) : std::nullopt;
    }
    case Kind::load:
        return load(request, program);
    case Kind::populate:
        return populate(request.child);
    case Kind::start:
        shown_ = child->second.replaces_parent && shown_ == request.space ? request.child : shown_;
        node_.core.start_child({slot_, request.child});
        return 0;
    case Kind::join:
        shown_ = request.space;
        node_.core.join({slot_, request.space});
        return 0;
    }
    return std::nullopt;
}

int64_t RankSpaces::load(const ProcessRequest& request, const Program& program) {
    const auto strings = strings_.extract(request.child);
    if (!strings || strings.mapped().size() > ProcessRequest::most_string_bytes) {
        return -E2BIG;
    }
    if (!program.image) {
        return -EAGAIN;
    }
    borrowed_.insert(program.image);
    const core::Exec exec{program.image->bytes(), strings.mapped(), request.argument_count,
                          stack_size_, overcommits_};
    core::Failure failure = node_.core.exec({slot_, request.child}, request.space, exec);
    if (failure == core::Failure::no_memory && node_.cache.evict_unused()) {
        failure = node_.core.exec({slot_, request.child}, request.space, exec);
    }
    return begin(failure, request.child, {program.path, {}, request.replaces != 0});
}

int64_t RankSpaces::begin(core::Failure failure, uint32_t child, Space space) {
    switch (failure) {
    case core::Failure::none:
        spaces_.emplace(child, std::move(space));
        return populate(child);
    case core::Failure::no_memory:
        return -ENOMEM;
    case core::Failure::invalid: // The node has as many spaces as it can.
        return -EAGAIN;
    default:
        return -ENOEXEC;
    }
}

int64_t RankSpaces::populate(uint32_t child) {
    const core::Progress progress = node_.core.populate_child({slot_, child});
    if (progress == core::Progress::no_memory && !node_.cache.evict_unused()) {
        end(child, {sys::Cause::left});
        return -ENOMEM;
    }
    return progress == core::Progress::finished ? 0 : ProcessRequest::unfinished;
}

void RankSpaces::end(uint32_t space, const sys::Ending& ending) {
    if (ending.cause != sys::Cause::left) {
        shown_ = space;
    } else if (ending.code == 0 && spaces_.erase(space) != 0) {
        node_.core.destroy_space({slot_, space});
    }
}

bool RankSpaces::borrow(uint32_t space, const Image& file, const formats::FileMapping& slice) {
    borrowed_.insert(file);
    const uint64_t source = file->range().begin + slice.offset;
    return node_.core.lend_file({slot_, space}, {source, source + slice.pages.size()},
                                slice.pages.begin,
                                slice.is_code != 0 ? sys::Access::read_execute : sys::Access::read);
}

/// The dynamic linker may first map all of a library as code, and then its data over the end of
/// that. So a mapping cuts short one that it begins in.
void RankSpaces::note_mapping(uint32_t space, const formats::FileMapping& mapping,
                              const std::string& path) {
    const auto found = spaces_.find(space);
    if (found == spaces_.end()) {
        return;
    }
    std::vector<formats::CodeMapping>& libraries = found->second.libraries;
    for (formats::CodeMapping& old : libraries) {
        if (old.pages.overlaps(mapping.pages)) {
            old.pages.end = std::max(old.pages.begin, mapping.pages.begin);
        }
    }
    std::erase_if(libraries, [](const auto& old) { return old.pages.size() == 0; });
    if (mapping.is_code != 0 && libraries.size() < core::most_code_ranges) {
        libraries.insert(
            std::ranges::find_if(
                libraries, [&](const auto& old) { return old.pages.begin > mapping.pages.begin; }),
            {mapping.pages, mapping.offset, path});
    }
}

std::vector<formats::ThreadView> RankSpaces::threads() const {
    const auto found = spaces_.find(shown_);
    if (found == spaces_.end()) {
        return {};
    }
    std::vector threads = node_.core.inspect({slot_, shown_}, found->second.libraries);
    for (formats::ThreadView& thread : threads) {
        thread.program = thread.program.empty() ? found->second.program : thread.program;
    }
    return threads;
}

} // namespace barempi::proxy
