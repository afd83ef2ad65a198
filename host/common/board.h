// The kinds of node, and the tools that each takes.
#pragma once

#include <array>
#include <elf.h>
#include <filesystem>

namespace barempi::host {

/// All boards with one processor run the same programs and servers.
struct Architecture {
    std::string_view folder;
    uint16_t elf_machine;
    std::string_view triplet; ///< Debian's name for it, in library folders and compilers.
    std::string_view qemu;
    std::string_view qemu_package;
};

struct Board : Architecture {
    std::string_view name;
    std::string_view kernel; ///< The board whose kernel it runs.

    bool operator==(const Board& other) const { return name == other.name; }

    /// Throws a Problem of usage.
    static const Board& named(std::string_view name);
    /// The board that is booted for such programs unless the user names one. Null if none runs
    /// them.
    static const Board* for_machine(uint16_t elf_machine);
    static const Board& like_host();

    bool is_like_host() const;
    /// What goes before "gcc" in the name of its compiler.
    std::string tool_prefix() const;
    /// Where its ranks find /lib unless --root says otherwise. Empty for the host's own.
    std::string default_root() const;
    /// Returns the folder with the board's libmpi.a and servers, and bin/ with the image's programs
    /// as LZ4 frames. Throws a Problem if they have not been built.
    std::filesystem::path files() const;
    /// The file that a boot loader takes, and the flat one that an update sends.
    std::filesystem::path kernel_file() const;
    std::filesystem::path flat_kernel_file() const;
};

namespace boards {
inline constexpr Architecture x86_64{"pc", EM_X86_64, "x86_64-linux-gnu", "qemu-system-x86_64",
                                     "qemu-system-x86"};
inline constexpr Architecture aarch64{"arm64", EM_AARCH64, "aarch64-linux-gnu",
                                      "qemu-system-aarch64", "qemu-system-arm"};

inline constexpr Board pc{x86_64, "pc", "pc"};
inline constexpr Board arm64{aarch64, "arm64", "arm64"};
inline constexpr Board rpi3{aarch64, "rpi3", "rpi3"};
inline constexpr Board rpi4{aarch64, "rpi4", "arm64"};
inline constexpr std::array all{&pc, &arm64, &rpi3, &rpi4};
} // namespace boards

} // namespace barempi::host
