#include "host/common/board.h"

#include "host/common/installation.h"
#include "host/common/problem.h"

#include <algorithm>

namespace barempi::host {

const Board& Board::named(std::string_view name) {
    const auto* found = std::ranges::find(boards::all, name, &Board::name);
    if (found == boards::all.end()) {
        throw Problem(status::usage, "\"{}\" is not a board of this release, which has pc and rpi3",
                      name);
    }
    return **found;
}

const Board* Board::for_machine(uint16_t elf_machine) {
    const auto* found = std::ranges::find(boards::all, elf_machine, &Board::elf_machine);
    return found == boards::all.end() ? nullptr : *found;
}

std::filesystem::path Board::files() const {
    auto folder = installation::files_for(name);
    if (std::error_code ignored; !exists(folder / "libmpi.a", ignored)) {
        throw Problem(status::failed, "{} lacks the files for {}; build them with ./run build",
                      installation::prefix().string(), name);
    }
    return folder;
}

} // namespace barempi::host
