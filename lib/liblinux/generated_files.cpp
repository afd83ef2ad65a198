#include "liblinux/generated_files.h"

namespace barempi::liblinux {

/// Fills its room, and counts on beyond that.
class TextWriter {
  public:
    explicit TextWriter(MutableBytes room) : room_(room) {}

    size_t size() const { return size_; }
    template <typename... Parts> void add(const Parts&... parts) { (add_part(parts), ...); }

  private:
    void add_part(std::unsigned_integral auto number) { add_part(Text(number).view()); }
    /// /proc writes addresses without 0x.
    void add_part(Hex number) { add_part(Text(number).view().substr(2)); }

    void add_part(std::string_view text) {
        size_ += text.size();
        room_ = put(room_, text_bytes(text.substr(0, room_.size())));
    }

    MutableBytes room_;
    size_t size_ = 0;
};

namespace {

using sys::Access;
using sys::page_size;

/// A rank sees only its own cores, so that it starts as many threads as it can run.
void write_cpuinfo(TextWriter& out) {
    const channel::Cores cores = own_cores();
    const Text lines = arch_cpu_lines();
    for (uint32_t core = cores.first; core < cores.first + cores.count; core++) {
        out.add("processor\t: ", core, "\n", lines.view(), "\n");
    }
}

void write_own_cores(TextWriter& out) {
    out.add(own_cores().first, "-", own_cores().main(), "\n");
}

/// Programs take this for the bound of the numbers in an affinity mask.
void write_all_cores(TextWriter& out) {
    out.add("0-", sys::kernel::info().core_count - 1, "\n");
}

void write_meminfo(TextWriter& out) {
    const sys::NodeInfo& info = sys::kernel::info();
    const uint64_t free = info.free_pages.load(std::memory_order_relaxed) * (page_size / kib);
    out.add("MemTotal:       ", info.total_pages * (page_size / kib), " kB\n");
    out.add("MemFree:        ", free, " kB\nMemAvailable:   ", free, " kB\n");
    out.add("Buffers:        0 kB\nCached:         0 kB\n");
    out.add("SwapTotal:      0 kB\nSwapFree:       0 kB\n");
}

void write_area(TextWriter& out, Range range, Access access, std::string_view name = {}) {
    out.add(Hex{range.begin}, "-", Hex{range.end}, allows(access, Access::read) ? " r" : " -",
            allows(access, Access::read_write) ? "w" : "-",
            allows(access, Access::read_execute) ? "x" : "-", "p 00000000 00:00 0 ", name, "\n");
}

void write_maps(TextWriter& out) {
    for (const Elf64_Phdr& header : process.headers) {
        if (const uint64_t begin = process.base + header.p_vaddr; header.p_type == PT_LOAD) {
            write_area(
                out, {align_down(begin, page_size), align_up(begin + header.p_memsz, page_size)},
                sys::make_access(true, (header.p_flags & PF_W) != 0, (header.p_flags & PF_X) != 0),
                own_program());
        }
    }
    if (const Range heap = heap_range(); heap.size() != 0) {
        write_area(out, heap, Access::read_write, "[heap]");
    }
    for_each_mapping(
        [](void* writer, Range range, Access access) {
            write_area(*static_cast<TextWriter*>(writer), range, access);
        },
        &out);
    const uint64_t top = sys::layout::stack.end;
    write_area(out, {top - align_up(process.stack_size, page_size), top}, Access::read_write,
               "[stack]");
}

void write_passwd(TextWriter& out) {
    constexpr unsigned id = user_id;
    if (!process.user.empty()) {
        out.add(process.user, ":x:", id, ":", id, "::", process.home, ":/bin/sh\n");
    }
}

void write_group(TextWriter& out) {
    if (!process.user.empty()) {
        out.add(process.user, ":x:", unsigned{user_id}, ":\n");
    }
}

constexpr unsigned text = file_mode::regular | 0444;
constexpr std::array files{
    GeneratedFile{"/proc", file_mode::folder | 0111},
    GeneratedFile{"/proc/self", file_mode::folder | 0111},
    GeneratedFile{own_program_link, file_mode::link | 0777},
    GeneratedFile{"/proc/self/maps", text, write_maps},
    GeneratedFile{"/proc/cpuinfo", text, write_cpuinfo},
    GeneratedFile{"/proc/meminfo", text, write_meminfo},
    GeneratedFile{"/sys/devices/system/cpu/online", text, write_own_cores},
    GeneratedFile{"/sys/devices/system/cpu/possible", text, write_all_cores},
    GeneratedFile{"/etc/passwd", text, write_passwd},
    GeneratedFile{"/etc/group", text, write_group},
};

} // namespace

const GeneratedFile* GeneratedFile::at(std::string_view path) {
    const auto* found = std::ranges::find(files, path, &GeneratedFile::path);
    const bool is_absent = found == files.end() || !process.block ||
                           (path == own_program_link && own_program().empty());
    return is_absent ? nullptr : found;
}

formats::FileFacts GeneratedFile::facts() const {
    formats::FileFacts facts{};
    facts.device = 1;
    facts.inode = this - files.data() + 1;
    facts.mode = mode;
    facts.links = 1;
    return facts;
}

/// The text may have grown since it was measured.
Result<FileRef, int64_t> GeneratedFile::open() const {
    if (!write) {
        return int64_t{(mode & file_mode::type) == file_mode::link ? -ELOOP : -EACCES};
    }
    TextWriter measure({});
    write(measure);
    FileRef file = make_open_file(OpenFile::Kind::generated, 0);
    if (!file) {
        return int64_t{-ENOMEM};
    }
    file->text = family->heap.allocate(measure.size() + kib);
    if (file->text.empty()) {
        return int64_t{-ENOMEM};
    }
    TextWriter writer(file->text);
    write(writer);
    file->facts = facts();
    file->size = std::min(writer.size(), file->text.size());
    return file;
}

} // namespace barempi::liblinux
