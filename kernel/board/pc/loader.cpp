#include "kernel/board/pc/loader.h"

#include "kernel/log.h"

namespace barempi::kernel::board {
namespace {

/// Both protocols have this entry in their map.
struct MemoryEntry {
    static constexpr uint32_t usable = 1;

    uint64_t address, size;
    uint32_t type, reserved;
};

// Multiboot2 specification 2.0, section 3.6.
enum class TagType : uint32_t { end, module = 3, memory = 6, screen = 8, old_acpi = 14, new_acpi };

struct Tag {
    TagType type;
    uint32_t size;
};

struct Framebuffer {
    static constexpr uint8_t colour_kind = 1;
    static constexpr uint8_t text_kind = 2;

    uint64_t address;
    uint32_t pitch, width, height;
    uint8_t bits, kind;
};

template <typename T> const T* at(uint64_t address) {
    return static_cast<const T*>(arch::direct_map({address}));
}

void read_memory_map(LoaderFacts& facts, uint64_t address, size_t count) {
    for (const MemoryEntry& entry : std::span(at<MemoryEntry>(address), count)) {
        const Range pages{align_up(entry.address, page_size),
                          align_down(entry.address + entry.size, page_size)};
        if (entry.type == MemoryEntry::usable && pages.begin < pages.end &&
            !facts.memory.add(pages)) {
            log("the memory map has too many ranges; that at ", Hex{pages.begin}, " is not used");
        }
    }
}

/// Xen's public header arch-x86/hvm/start_info.h.
void read_pvh(LoaderFacts& facts, uint64_t information) {
    struct StartInfo {
        uint32_t magic, version, flags, module_count;
        uint64_t modules, command_line, root_pointer, memory_map;
        uint32_t memory_map_count;
    };
    struct Module {
        uint64_t address, size;
    };
    const StartInfo& start = *at<StartInfo>(information);
    if (start.magic != 0x336ec578 || start.version < 1) {
        panic("the boot loader follows neither the PVH protocol nor Multiboot2");
    }
    const Module archive = start.module_count > 0 ? *at<Module>(start.modules) : Module{};
    read_memory_map(facts, start.memory_map, start.memory_map_count);
    facts.root_pointer = {start.root_pointer};
    facts.archive = {archive.address, archive.address + archive.size};
}

void read_multiboot(LoaderFacts& facts, uint64_t information) {
    for (uint64_t next = information + 8; at<Tag>(next)->type != TagType::end;) {
        const Tag tag = *at<Tag>(next);
        const uint64_t body = next + sizeof tag;
        next += align_up(tag.size, 8);
        if (tag.type == TagType::module) {
            facts.archive = {at<uint32_t>(body)[0], at<uint32_t>(body)[1]};
        } else if (tag.type == TagType::memory && *at<uint32_t>(body) == sizeof(MemoryEntry)) {
            read_memory_map(facts, body + 8, (tag.size - 16) / sizeof(MemoryEntry));
        } else if (tag.type == TagType::screen) {
            const Framebuffer& found = *at<Framebuffer>(body);
            facts.screen = {{found.address},       found.pitch,
                            found.width,           found.height,
                            (found.bits + 7U) / 8, found.kind == Framebuffer::text_kind};
        } else if (tag.type == TagType::new_acpi ||
                   (tag.type == TagType::old_acpi && facts.root_pointer.value == 0)) {
            facts.root_pointer = {body};
        }
    }
}

} // namespace

void LoaderFacts::read(Physical information, uint32_t signature) {
    constexpr uint32_t multiboot = 0x36d76289;
    signature == multiboot ? read_multiboot(*this, information.value)
                           : read_pvh(*this, information.value);
}

void LoaderFacts::write(Physical information, Bytes acpi_root) const {
    const MutableBytes page(static_cast<std::byte*>(arch::direct_map(information)), page_size);
    uint32_t size = 8;
    const auto add = [&](TagType type, Bytes body) {
        const auto tag_size = static_cast<uint32_t>(sizeof(Tag) + body.size());
        put(put(page.subspan(size), bytes_of(Tag{type, tag_size})), body);
        size += align_up(tag_size, 8);
    };

    struct {
        uint32_t entry_size = sizeof(MemoryEntry), version = 0;
        std::array<MemoryEntry, 64> entries{};
    } map;
    std::ranges::transform(memory.ranges(), map.entries.begin(), [](Range range) {
        return MemoryEntry{range.begin, range.size(), MemoryEntry::usable, 0};
    });
    add(TagType::memory, bytes_of(map).first(8 + memory.ranges().size() * sizeof(MemoryEntry)));
    add(TagType::module, bytes_of(std::array{static_cast<uint32_t>(archive.begin),
                                             static_cast<uint32_t>(archive.end), 0U}));
    add(TagType::new_acpi, acpi_root);
    const auto& [address, pitch, width, height, bytes_per_pixel, is_text] = screen;
    if (address.value != 0) {
        add(TagType::screen,
            bytes_of(Framebuffer{address.value, pitch, width, height,
                                 static_cast<uint8_t>(8 * bytes_per_pixel),
                                 is_text ? Framebuffer::text_kind : Framebuffer::colour_kind}));
    }
    add(TagType::end, {});
    put(page, bytes_of(uint64_t{size}));
}

} // namespace barempi::kernel::board
