// The boot archive: the files that a node boots with, beside its kernel. Each starts on a page, so
// that programs run straight from it. Reading is freestanding.
#pragma once

#include "libsys/abi.h"

namespace barempi::image {

class Archive {
  public:
    using Header = sys::ArchiveHeader; ///< An entry for each file follows it.

    struct Entry {
        std::array<char, 120> name;
        uint32_t offset;
        uint32_t size;
    };

    struct File {
        std::string_view name;
        Bytes content;
    };

    /// Checks every entry. `bytes` may go on past the archive's end.
    static std::optional<Archive> open(Bytes bytes) {
        auto header = load<Header>(bytes);
        if (!header || header->magic != Header::our_magic || header->size > bytes.size() ||
            !fits(sizeof(Header), uint64_t{header->file_count} * sizeof(Entry), header->size)) {
            return std::nullopt;
        }
        const Archive archive(bytes.first(header->size), header->file_count);
        for (size_t index = 0; index < archive.size(); index++) {
            const Entry entry = *load<Entry>(archive.entry_bytes(index));
            if (entry.offset % sys::page_size != 0 ||
                !fits(entry.offset, entry.size, header->size)) {
                return std::nullopt;
            }
        }
        return archive;
    }

    size_t size() const { return file_count_; }
    Bytes bytes() const { return bytes_; }

    File operator[](size_t index) const {
        const Entry entry = *load<Entry>(entry_bytes(index));
        return {field_text(as_text(entry_bytes(index).first(entry.name.size()))),
                bytes_.subspan(entry.offset, entry.size)};
    }

    std::optional<Bytes> find(std::string_view name) const {
        for (size_t index = 0; index < size(); index++) {
            if (const File file = (*this)[index]; file.name == name) {
                return file.content;
            }
        }
        return std::nullopt;
    }

  private:
    Archive(Bytes bytes, size_t file_count) : bytes_(bytes), file_count_(file_count) {}

    Bytes entry_bytes(size_t index) const {
        return bytes_.subspan(sizeof(Header) + index * sizeof(Entry), sizeof(Entry));
    }

    Bytes bytes_;
    size_t file_count_;
};

/// The names of the files in it.
namespace archive_file {
constexpr std::string_view proxy = "mpiproxy";
constexpr std::string_view liblinux = "liblinux";
/// This file is present if the node's virtual cores have to share the host's processors.
constexpr std::string_view crowded = "crowded";
/// Present if the host has no processor to spare for emulating its network card.
constexpr std::string_view crowded_card = "crowded_card";
/// Present if the archive has come by an update, and not from the boot medium.
constexpr std::string_view updated = "updated";
constexpr std::string_view program_prefix = "bin/"; ///< LZ4 frames of ELF files.
/// The libraries of its dynamic programs, as LZ4 frames, for classic jobs.
constexpr std::string_view library_prefix = "lib/";
/// Files of the host's software as they are, named by their hash.
constexpr std::string_view preloaded_prefix = "cache/";
} // namespace archive_file

} // namespace barempi::image
