#include "host/mpirun/launch/find_program.h"

#include "host/common/boot_image.h"
#include "host/common/installation.h"
#include "libposix/child.h"

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

std::string locate(const AppContext& app) {
    std::error_code ignored;
    std::vector<fs::path> places{app.name(), fs::path(app.directory) / app.name()};
    for (size_t at = 0, end = 0; at < app.search_path.size(); at = end + 1) {
        end = std::min(app.search_path.find(':', at), app.search_path.size());
        places.push_back(fs::path(app.search_path.substr(at, end - at)) / app.name());
    }
    for (const fs::path& place : places) {
        if (app.has_bare_name() ? is_regular_file(place, ignored) : exists(place, ignored)) {
            return place;
        }
    }
    if (!app.has_bare_name()) {
        return app.name();
    }
    if (auto found = posix::find_command(app.name())) {
        return *found;
    }
    throw Problem(status::not_found,
                  "{}: no such program in the node's image, this directory or the PATH; "
                  "check its name, or give its path",
                  app.name());
}

void note_file(AppContext& app, const std::string& path) {
    app.host_path = fs::absolute(path);
    app.modified = fs::last_write_time(path);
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

void find_program(AppContext& app, bool nodes_may_have_more) {
    const bool is_stock = BootImage::is_stock_program(app.name());
    if (app.is_native) {
        const std::string path =
            is_stock ? (installation::files_for("native") / "bin" / app.name()).string()
                     : locate(app);
        check_executable(path);
        note_file(app, path);
        add_mpi_guard(app.environment);
        return;
    }
    if (is_stock) {
        app.problem =
            Problem(status::not_found, "{}: no such program in the node's image", app.name());
        return;
    }
    try {
        const std::string path = locate(app);
        app.packed = std::make_shared<PackedProgram>(pack_program(path));
        note_file(app, path);
    } catch (const Problem& problem) {
        if (!app.has_bare_name() || !nodes_may_have_more) {
            throw;
        }
        app.problem = problem;
    }
}

} // namespace barempi::host
