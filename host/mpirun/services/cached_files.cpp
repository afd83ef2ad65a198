#include "host/mpirun/services/cached_files.h"

#include "host/common/program_file.h"
#include "libimage/elf.h"
#include "libposix/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace barempi::host {
namespace {

constexpr size_t most_files = 16 * 1024;
constexpr int32_t first_number = formats::FileRequest::first_cached_file;

/// Stops early if the file is shorter, or cannot be read.
std::vector<std::byte> content_of(int descriptor, uint64_t size) {
    std::vector<std::byte> content(size);
    ssize_t done = 0;
    for (ssize_t got = 1; got > 0 && done < std::ssize(content);
         done += std::max<ssize_t>(got, 0)) {
        got = pread(descriptor, content.data() + done, size - done, done);
    }
    content.resize(done);
    return content;
}

/// Each entry's d_off, to which `seekdir` goes, becomes the place of the next one in the listing.
std::vector<std::byte> listing_of(int descriptor) {
    std::vector<std::byte> listing;
    std::array<std::byte, 32 * kib> room{};
    for (ssize_t got = 0; (got = getdents64(descriptor, room.data(), room.size())) > 0;) {
        listing.insert(listing.end(), room.begin(), room.begin() + got);
    }
    for (uint64_t at = 0, next = 0; at < listing.size(); at = next) {
        next = at + *load<uint16_t>(listing, at + offsetof(dirent64, d_reclen));
        put(std::span(listing).subspan(at + offsetof(dirent64, d_off)), bytes_of(next));
    }
    return listing;
}

} // namespace

formats::FileFacts facts_of(const struct stat& facts) {
    auto words = [](const timespec& time) { return std::array{time.tv_sec, time.tv_nsec}; };
    return {facts.st_dev,
            facts.st_ino,
            facts.st_mode,
            facts.st_nlink,
            static_cast<uint64_t>(facts.st_size),
            static_cast<uint64_t>(facts.st_blocks),
            words(facts.st_atim),
            words(facts.st_mtim),
            words(facts.st_ctim)};
}

const CachedFiles::File* CachedFiles::add(int descriptor, const Shares::Place& place) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0) {
        throw FileError{-errno};
    }
    const formats::FileFacts facts = facts_of(status);
    const bool is_folder = S_ISDIR(status.st_mode);
    const Version version{place.seen, facts.inode, facts.size, facts.changed};
    const auto known = by_version_.find(version);
    if (known != by_version_.end() && (place.is_software || known->second->is_settled)) {
        return known->second;
    }
    if (facts.size > image::largest_program || files_.size() == most_files ||
        (is_folder && !place.is_software)) {
        return nullptr;
    }
    const bool is_settled = status.st_ctim.tv_sec + 2 < std::time(nullptr);
    std::vector content = is_folder ? listing_of(descriptor) : content_of(descriptor, facts.size);
    if (!is_folder && content.size() != facts.size) {
        return nullptr; // The rank's own read will meet the error.
    }
    const wire::ContentHash hash = wire::hash_content(content);
    if (known != by_version_.end() && known->second->announced.hash == hash) {
        return known->second;
    }
    const auto number = static_cast<int32_t>(first_number + files_.size());
    File& file = files_.emplace_back(
        File{{number, hash, content.size(), place.real}, facts, place.seen, is_folder, is_settled});
    if (is_folder) {
        file.listing = std::move(content);
    }
    return by_version_[version] = &file;
}

const CachedFiles::File& CachedFiles::at(int32_t number) const {
    if (number < first_number || number - first_number >= std::ssize(files_)) {
        throw FileError{-EBADF};
    }
    return files_[number - first_number];
}

int64_t CachedFiles::read(int32_t number, MutableBytes out, int64_t offset) const {
    const File& file = at(number);
    if (file.is_folder) {
        const Bytes rest =
            Bytes(file.listing).subspan(std::min<size_t>(offset, file.listing.size()));
        return std::ssize(out) -
               std::ssize(put(out, rest.first(std::min(rest.size(), out.size()))));
    }
    // A file that is not software may have been replaced, with a link to what no rank may read.
    const posix::Descriptor opened(
        open(file.announced.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat now {};
    if (fstat(opened.get(), &now) != 0 || now.st_dev != file.facts.device ||
        now.st_ino != file.facts.inode) {
        throw FileError{-ESTALE};
    }
    return pread(opened.get(), out.data(), out.size(), offset);
}

SharedBytes CachedFiles::frame_of(int32_t number) {
    at(number);
    File& file = files_[number - first_number];
    if (!file.frame) {
        const posix::Descriptor opened(
            open(file.announced.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        const std::vector content =
            file.is_folder ? file.listing : content_of(opened.get(), file.announced.size);
        if (wire::hash_content(content) == file.announced.hash) {
            file.frame = std::make_shared<std::vector<std::byte>>(compress(content));
        }
    }
    return file.frame;
}

} // namespace barempi::host
