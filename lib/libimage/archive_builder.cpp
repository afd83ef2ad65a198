#include "libimage/archive_builder.h"

#include <stdexcept>

namespace barempi::image {

std::vector<std::byte> build_archive(const ArchiveFiles& files, unsigned most_cores) {
    std::vector<Archive::Entry> entries;
    uint64_t size = sizeof(Archive::Header) + files.size() * sizeof(Archive::Entry);
    for (const auto& [name, content] : files) {
        const uint64_t offset = align_up(size, sys::page_size);
        size = offset + content.size();
        Archive::Entry entry{
            {}, static_cast<uint32_t>(offset), static_cast<uint32_t>(content.size())};
        if (name.size() > entry.name.size()) {
            throw std::length_error("the name " + name + " is too long for a boot image");
        }
        if (size > sys::layout::archive.size()) {
            throw std::length_error("a boot image holds at most 1 GiB");
        }
        std::ranges::copy(name, entry.name.begin());
        entries.push_back(entry);
    }

    std::vector<std::byte> archive(size);
    const Archive::Header header{Archive::Header::our_magic, static_cast<uint32_t>(size),
                                 static_cast<uint32_t>(entries.size()), most_cores};
    put(put(archive, bytes_of(header)), std::as_bytes(std::span(entries)));
    auto entry = entries.begin();
    for (const auto& [name, content] : files) {
        put(std::span(archive).subspan((entry++)->offset), content);
    }
    return archive;
}

} // namespace barempi::image
