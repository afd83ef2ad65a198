#include "server/mpiproxy/file_cache.h"

#include <cerrno>

namespace barempi::proxy {

using formats::FileRequest;

bool FileCache::take(const wire::HostCall& call) {
    Bytes rest = call.data;
    const auto request = barempi::take<FileRequest>(rest);
    if (!request || !files_.contains(request->file) ||
        (request->kind != FileRequest::Kind::read && request->kind != FileRequest::Kind::map)) {
        return false;
    }
    waiting_.push_back({call.process, call.caller, *request,
                        load<formats::FileMapping>(rest).value_or(formats::FileMapping{})});
    has_work_ = true;
    return true;
}

void FileCache::take(const wire::FileData& message) {
    if (!fetch_ || fetch_->has_all_data) {
        throw JobFailure(Reason::other, "mpirun sent a file that was not asked for");
    }
    fetch_->has_all_data = message.is_last;
    if (fetch_->builder) {
        fetch_->builder->add(message.data);
    }
}

bool FileCache::step() {
    const bool is_decompressing = fetch_ && advance_fetch();
    if (std::exchange(has_work_, false)) {
        waiting_.remove_if([&](Access& access) { return serve(access); });
        fetched_ = has_work_ ? fetched_ : nullptr;
    }
    return is_decompressing || has_work_;
}

RankSpaces::Program FileCache::program(int32_t number) {
    const auto found = files_.find(number);
    return found == files_.end()
               ? RankSpaces::Program{}
               : RankSpaces::Program{image_of(found->second), found->second.facts.path};
}

Image FileCache::image_of(File& file) {
    if (const Image cached = node_.cache.find(file.facts.hash)) {
        file.image = cached;
    }
    return file.image.lock();
}

/// Returns whether the access is over.
bool FileCache::serve(Access& access) {
    File& file = files_.at(access.request.file);
    const bool maps = access.request.kind == FileRequest::Kind::map;
    const Image image = image_of(file);
    if (!image && file.is_left_out) {
        maps ? answer(access, -ENOMEM)
             : tell(session_,
                    wire::HostCall{access.process, access.caller, bytes_of(access.request)});
        return true;
    }
    if (!image) {
        if (!fetch_) {
            start_fetch(file);
        }
        return false;
    }
    if (maps) {
        return map_slice(access, file, image);
    }
    const Bytes data = access.request.part_to_read(image->bytes());
    answer(access, std::ssize(data), data);
    return true;
}

bool FileCache::map_slice(Access& access, const File& file, const Image& image) {
    const auto [pages, offset, is_code] = access.mapping;
    Rank* rank = ranks_.find(access.process);
    if (!rank || !fits(offset, pages.size(), align_up(image->bytes().size(), sys::page_size))) {
        answer(access, -EINVAL);
        return true;
    }
    const uint64_t begin = pages.begin + access.mapped;
    const uint64_t size = std::min(pages.end - begin, core::slice_size);
    const auto space = static_cast<uint32_t>(access.request.numbers[0]);
    if (!rank->spaces().borrow(space, image,
                               {{begin, begin + size}, offset + access.mapped, is_code})) {
        answer(access, -ENOMEM);
        return true;
    }
    access.mapped += size;
    if (access.mapped < pages.size()) {
        has_work_ = true;
        return false;
    }
    rank->spaces().note_mapping(space, access.mapping, file.facts.path);
    answer(access, 0);
    return true;
}

/// A file may take only memory that the ranks could take, so the servers keep their reserve.
void FileCache::start_fetch(File& file) {
    if (node_.core.is_freeing() || file.facts.size > node_.core.resources().free_for_ranks()) {
        file.is_left_out = !node_.core.is_freeing() && !node_.cache.evict_unused();
        has_work_ = true;
        return;
    }
    try {
        if (take_from_boot_image(file)) {
            return;
        }
        fetch_.emplace(Fetch{&file, ImageBuilder(node_.cache, file.facts.size)});
        tell(session_, wire::NeedFile{file.facts.number});
    } catch (const JobFailure&) {
        file.is_left_out = has_work_ = true;
    }
}

bool FileCache::take_from_boot_image(File& file) {
    const auto found = node_.settings.preloaded.find(wire::to_text(file.facts.hash));
    if (found == node_.settings.preloaded.end() || found->second.size() > core::slice_size) {
        return false;
    }
    const Image image = node_.cache.make_image(found->second.size());
    node_.cache.commit(image->slice_at(0));
    put(image->bytes(), found->second);
    node_.cache.add(file.facts.hash, image);
    file.image = fetched_ = image;
    has_work_ = true;
    return true;
}

/// Returns whether it should be called again before more data has come.
bool FileCache::advance_fetch() {
    auto& [file, builder, has_all_data] = *fetch_;
    if (builder && !builder->needs_input()) {
        try {
            if (Image image = builder->step()) {
                node_.cache.add(file->facts.hash, image);
                file->image = fetched_ = std::move(image);
                builder.reset();
            }
        } catch (const JobFailure&) {
            builder.reset();
        }
        return true;
    }
    if (has_all_data) {
        file->is_left_out = file->image.expired();
        fetch_.reset();
        has_work_ = true;
    }
    return false;
}

void FileCache::answer(const Access& access, int64_t result, Bytes data) {
    std::vector<std::byte> reply(sizeof result + data.size());
    put(put(reply, bytes_of(result)), data);
    ranks_.reply(access.process, access.caller, reply);
}

} // namespace barempi::proxy
