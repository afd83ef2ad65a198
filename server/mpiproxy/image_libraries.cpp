#include "server/mpiproxy/image_libraries.h"

#include <cerrno>

namespace barempi::proxy {

using formats::FileRequest;

Image ImageLibraries::image_of(size_t index) {
    Image& image = images_[index];
    if (!image) {
        const Bytes frame =
            std::next(node_.settings.libraries.begin(), static_cast<ptrdiff_t>(index))->second;
        image = builders_.try_emplace(index, node_.cache, frame).first->second.step();
    }
    if (image) {
        builders_.erase(index);
    }
    return image;
}

/// A mapping is refused like any other request, so liblinux reads a copy instead.
bool ImageLibraries::answer(Rank& rank, uint32_t caller, Bytes bytes) {
    auto reply = [&](int64_t result, Bytes data = {}) {
        std::vector<std::byte> whole(sizeof result + data.size());
        put(put(whole, bytes_of(result)), data);
        rank.give_reply(caller, whole);
        return true;
    };
    const auto request = take<FileRequest>(bytes);
    if (!request || (caller & formats::launcher_caller) != 0) {
        throw rank.corrupt_channel();
    }
    const auto opened =
        images_.find(static_cast<uint32_t>(request->file) - FileRequest::first_cached_file);
    if (request->kind == FileRequest::Kind::read && opened != images_.end() && opened->second) {
        const Bytes data = request->part_to_read(opened->second->bytes());
        return reply(std::ssize(data), data);
    }
    const std::string_view path = field_text(as_text(bytes));
    const auto& libraries = node_.settings.libraries;
    const auto found = libraries.find(path.substr(path.rfind('/') + 1));
    if (request->kind != FileRequest::Kind::open || found == libraries.end()) {
        return reply(path.find(".so") != path.npos ? -ENOENT : -ENOSYS);
    }
    const auto index = static_cast<size_t>(std::distance(libraries.begin(), found));
    const Image image = image_of(index);
    if (!image) {
        return false;
    }
    constexpr unsigned read_only_file = 0100444;
    formats::CachedFacts opening{};
    opening.facts.inode = index + 1;
    opening.facts.mode = read_only_file;
    opening.size = opening.facts.size = image->bytes().size();
    return reply(FileRequest::first_cached_file + static_cast<int64_t>(index), bytes_of(opening));
}

} // namespace barempi::proxy
