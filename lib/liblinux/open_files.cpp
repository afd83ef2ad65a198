#include "liblinux/open_files.h"

#include "liblinux/descriptors.h"
#include "liblinux/mutex.h"
#include "liblinux/proxy.h"

#include <linux/fs.h>

namespace barempi::liblinux::open_files {
namespace {

using formats::FileRequest;

struct OpenFile {
    bool is_open;
    int32_t number; // Of a cached file.
    formats::FileFacts facts;
    uint64_t size;
    uint64_t position;
    Range text; // The mapping of a generated file.

    bool is_folder() const { return (facts.mode & file_mode::type) == file_mode::folder; }
};

constexpr size_t files_per_page = sys::page_size / sizeof(OpenFile);

constinit Mutex lock;
/// A page is mapped when it is first needed, since most processes need one or none.
constinit std::array<OpenFile*, most_descriptors / files_per_page + 1> pages{};

OpenFile& at(size_t place) {
    return pages[place / files_per_page][place % files_per_page];
}

int64_t add(const OpenFile& file) {
    const LockGuard guard(lock);
    for (size_t place = 0; place < most_descriptors; place++) {
        if (OpenFile*& page = pages[place / files_per_page]; !page) {
            const int64_t address = map_anonymous(sys::page_size);
            if (address < 0) {
                return address;
            }
            page = pointer_to<OpenFile>(address);
        }
        if (!at(place).is_open) {
            at(place) = file;
            return static_cast<int64_t>(place);
        }
    }
    return -EMFILE;
}

int64_t read_at(const OpenFile& file, MutableBytes out, uint64_t offset) {
    out = out.first(std::min<uint64_t>(out.size(), file.size - std::min(offset, file.size)));
    if (file.text.size() != 0) {
        put(out, {pointer_to(file.text.begin + offset), out.size()});
        return std::ssize(out);
    }
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < std::ssize(out); done += got) {
        const MutableBytes rest = out.subspan(done);
        got = proxy::ask_files({FileRequest::Kind::read,
                                file.number,
                                {std::ssize(rest), static_cast<int64_t>(offset) + done}},
                               {}, rest);
        if (got < 0) {
            return done > 0 ? done : got;
        }
    }
    return done;
}

} // namespace

int64_t open_cached(int32_t number, const formats::CachedFacts& facts) {
    return add({true, number, facts.facts, facts.size, 0, {}});
}

int64_t open_generated(const formats::FileFacts& facts, Bytes text, uint64_t room) {
    const uint64_t address = address_of(text.data());
    const int64_t place = add({true, -1, facts, text.size(), 0, {address, address + room}});
    if (place < 0) {
        answer({__NR_munmap, {address, room}});
    }
    return place;
}

void close(int32_t place) {
    const LockGuard guard(lock);
    if (const OpenFile file = std::exchange(at(place), {}); file.text.size() != 0) {
        answer({__NR_munmap, {file.text.begin, file.text.size()}});
    }
}

formats::FileFacts facts_of(int32_t place) {
    return at(place).facts;
}

int64_t read(int32_t place, MutableBytes out, int64_t offset) {
    OpenFile& file = at(place);
    if (file.is_folder() || offset >= 0) {
        return file.is_folder() ? -EISDIR : read_at(file, out, offset);
    }
    const LockGuard guard(lock);
    const int64_t got = read_at(file, out, file.position);
    file.position += std::max<int64_t>(got, 0);
    return got;
}

int64_t list(int32_t place, MutableBytes out) {
    constexpr size_t length_offset = 16; // Of d_reclen in linux_dirent64.
    const LockGuard guard(lock);
    OpenFile& file = at(place);
    const int64_t got = file.is_folder() ? read_at(file, out, file.position) : -ENOTDIR;
    if (got <= 0) {
        return got;
    }
    const Bytes entries = out.first(got);
    size_t whole = 0;
    while (const auto length = load<uint16_t>(entries, whole + length_offset)) {
        if (*length == 0 || !fits(whole, *length, entries.size())) {
            break;
        }
        whole += *length;
    }
    file.position += whole;
    return whole == 0 ? -EINVAL : static_cast<int64_t>(whole);
}

int64_t seek(int32_t place, int64_t offset, int whence) {
    const LockGuard guard(lock);
    OpenFile& file = at(place);
    if (whence == SEEK_DATA || whence == SEEK_HOLE) {
        if (static_cast<uint64_t>(offset) >= file.size) {
            return -ENXIO;
        }
        offset = whence == SEEK_DATA ? offset : static_cast<int64_t>(file.size);
        whence = SEEK_SET;
    }
    const uint64_t from = whence == SEEK_CUR ? file.position : whence == SEEK_END ? file.size : 0;
    const auto position = static_cast<int64_t>(from + offset);
    if (whence < SEEK_SET || whence > SEEK_END || position < 0) {
        return -EINVAL;
    }
    file.position = position;
    return position;
}

} // namespace barempi::liblinux::open_files
