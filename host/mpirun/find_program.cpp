#include "host/mpirun/find_program.h"

#include "host/common/boot_image.h"
#include "host/common/installation.h"
#include "libposix/child.h"

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

std::string locate(const Part& part) {
    std::error_code ignored;
    std::vector<fs::path> places{part.name(), fs::path(part.directory) / part.name()};
    for (size_t at = 0, end = 0; at < part.search_path.size(); at = end + 1) {
        end = std::min(part.search_path.find(':', at), part.search_path.size());
        places.push_back(fs::path(part.search_path.substr(at, end - at)) / part.name());
    }
    for (const fs::path& place : places) {
        if (part.has_bare_name() ? is_regular_file(place, ignored) : exists(place, ignored)) {
            return place;
        }
    }
    if (!part.has_bare_name()) {
        return part.name();
    }
    if (auto found = posix::find_command(part.name())) {
        return *found;
    }
    throw Problem(status::not_found,
                  "{}: no such program in the node's image, this directory or the PATH; "
                  "check its name, or give its path",
                  part.name());
}

void note_file(Part& part, const std::string& path) {
    part.host_path = fs::absolute(path);
    part.modified = fs::last_write_time(path);
}

/// Adds the library that ends a rank of another MPI to the linker's auditors, unless the rank's
/// parent has passed it on.
void add_mpi_guard(Words& environment) {
    constexpr std::string_view start = "LD_AUDIT=";
    const std::string guard = installation::files_for("native") / "mpi_guard.so";
    auto entry =
        std::ranges::find_if(environment, [&](auto& each) { return each.starts_with(start); });
    if (entry == environment.end()) {
        const char* ours = std::getenv("LD_AUDIT");
        entry = environment.insert(entry, std::string(start) + (ours ? ours : ""));
    }
    if (entry->find(guard) == std::string::npos) {
        *entry += (*entry == start ? "" : ":") + guard;
    }
}

} // namespace

void find_program(Part& part, bool nodes_may_have_more) {
    const bool is_stock = BootImage::is_stock_program(part.name());
    if (part.is_native) {
        const std::string path =
            is_stock ? (installation::files_for("native") / "bin" / part.name()).string()
                     : locate(part);
        check_executable(path);
        note_file(part, path);
        add_mpi_guard(part.environment);
        return;
    }
    if (is_stock) {
        part.problem =
            Problem(status::not_found, "{}: no such program in the node's image", part.name());
        return;
    }
    try {
        const std::string path = locate(part);
        part.packed = std::make_shared<PackedProgram>(pack_program(path));
        note_file(part, path);
    } catch (const Problem& problem) {
        if (!part.has_bare_name() || !nodes_may_have_more) {
            throw;
        }
        part.problem = problem;
    }
}

} // namespace barempi::host
