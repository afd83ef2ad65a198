// The kinds of node, and the tools that each takes.
#pragma once

#include <array>
#include <elf.h>
#include <filesystem>

namespace barempi::host {

struct Board {
    std::string_view name;
    uint16_t elf_machine;
    std::string_view tool_prefix; ///< What goes before "gcc" in the name of its compiler.
    std::string_view triplet;     ///< Debian's name for its architecture, in library folders.
    /// Where its ranks find /lib unless --root says otherwise. Empty for the host's own.
    std::string_view default_root;
    std::string_view qemu;
    std::string_view qemu_package;

    bool operator==(const Board&) const = default;

    /// Throws a Problem of usage.
    static const Board& named(std::string_view name);
    /// Null if no board runs such programs.
    static const Board* for_machine(uint16_t elf_machine);
    /// Returns the folder with the board's libmpi.a, kernel and servers, and bin/ with the image's
    /// programs as LZ4 frames. Throws a Problem if they have not been built.
    std::filesystem::path files() const;
};

namespace boards {
inline constexpr Board pc{
    "pc", EM_X86_64, "", "x86_64-linux-gnu", "", "qemu-system-x86_64", "qemu-system-x86"};
inline constexpr Board rpi3{"rpi3",
                            EM_AARCH64,
                            "aarch64-linux-gnu-",
                            "aarch64-linux-gnu",
                            "/usr/aarch64-linux-gnu",
                            "qemu-system-aarch64",
                            "qemu-system-arm"};
inline constexpr std::array all{&pc, &rpi3};
} // namespace boards

} // namespace barempi::host
