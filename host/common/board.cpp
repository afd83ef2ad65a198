#include "host/common/board.h"

#include "host/common/installation.h"
#include "host/common/problem.h"
#include "sys_arch.h"

#include <algorithm>

namespace barempi::host {

const Board& Board::named(std::string_view name) {
    const auto* found = std::ranges::find(boards::all, name, &Board::name);
    if (found == boards::all.end()) {
        throw Problem(status::usage,
                      "\"{}\" is not a board of this release, which has pc, arm64, rpi3 and rpi4",
                      name);
    }
    return **found;
}

const Board* Board::for_machine(uint16_t elf_machine) {
    // On an Arm host it is the board that KVM can run.
    const Board& arm = boards::arm64.is_like_host() ? boards::arm64 : boards::rpi3;
    return elf_machine == EM_X86_64 ? &boards::pc : elf_machine == EM_AARCH64 ? &arm : nullptr;
}

const Board& Board::like_host() {
    return *for_machine(sys::arch::elf_machine);
}

bool Board::is_like_host() const {
    return elf_machine == sys::arch::elf_machine;
}

std::string Board::tool_prefix() const {
    return is_like_host() ? "" : fmt::format("{}-", triplet);
}

std::string Board::default_root() const {
    return is_like_host() ? "" : fmt::format("/usr/{}", triplet);
}

std::filesystem::path Board::kernel_file() const {
    return files().parent_path() / kernel / "kernel";
}

std::filesystem::path Board::flat_kernel_file() const {
    return *this == boards::pc ? files() / "kernel.flat" : kernel_file();
}

std::filesystem::path Board::files() const {
    auto path = installation::files_for(folder);
    if (std::error_code ignored; !exists(path / "libmpi.a", ignored)) {
        throw Problem(status::failed, "{} lacks the files for {}; build them with ./run build",
                      installation::prefix().string(), name);
    }
    return path;
}

} // namespace barempi::host
