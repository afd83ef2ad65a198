#include "kernel/board/pc/loader.h"

#include "kernel/log.h"

namespace barempi::kernel::board {
namespace {

template <typename T> const T* at(uint64_t address) {
    return static_cast<const T*>(arch::direct_map({address}));
}

/// Xen's public header arch-x86/hvm/start_info.h.
LoaderFacts read_pvh(uint64_t information) {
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
    return {{at<LoaderFacts::Memory>(start.memory_map), start.memory_map_count},
            {start.root_pointer},
            {archive.address, archive.address + archive.size},
            {}};
}

/// Multiboot2 specification 2.0, section 3.6.
LoaderFacts read_multiboot(uint64_t information) {
    enum Type : uint32_t { end, module = 3, memory = 6, screen = 8, old_acpi = 14, new_acpi };
    struct Tag {
        Type type;
        uint32_t size;
    };
    struct Framebuffer {
        uint64_t address;
        uint32_t pitch, width, height;
        uint8_t bits, kind;
    };
    constexpr uint8_t text_kind = 2;
    LoaderFacts facts;
    for (uint64_t next = information + 8; at<Tag>(next)->type != end;) {
        const Tag tag = *at<Tag>(next);
        const uint64_t body = next + sizeof tag;
        next += align_up(tag.size, 8);
        if (tag.type == module) {
            facts.archive = {at<uint32_t>(body)[0], at<uint32_t>(body)[1]};
        } else if (tag.type == memory && *at<uint32_t>(body) == sizeof(LoaderFacts::Memory)) {
            facts.memory_map = {at<LoaderFacts::Memory>(body + 8),
                                (tag.size - 16) / sizeof(LoaderFacts::Memory)};
        } else if (tag.type == screen) {
            const Framebuffer& found = *at<Framebuffer>(body);
            facts.screen = {{found.address}, found.pitch,           found.width,
                            found.height,    (found.bits + 7U) / 8, found.kind == text_kind};
        } else if (tag.type == new_acpi ||
                   (tag.type == old_acpi && facts.root_pointer.value == 0)) {
            facts.root_pointer = {body};
        }
    }
    return facts;
}

} // namespace

LoaderFacts ask_loader(Physical information, uint32_t signature) {
    constexpr uint32_t multiboot = 0x36d76289;
    return signature == multiboot ? read_multiboot(information.value) : read_pvh(information.value);
}

} // namespace barempi::kernel::board
