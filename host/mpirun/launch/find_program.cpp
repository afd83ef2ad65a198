#include "host/mpirun/launch/find_program.h"

#include "host/common/boot_image.h"
#include "host/common/installation.h"
#include "host/mpirun/launch/dynamic_program.h"
#include "host/mpirun/launch/environment.h"
#include "host/mpirun/launch/script.h"
#include "libimage/script.h"
#include "libposix/child.h"

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

std::string locate(const AppContext& app) {
    std::error_code ignored;
    std::vector<fs::path> places{app.name(), fs::path(app.directory) / app.name()};
    for (const std::string& folder : split_path_list(app.search_path)) {
        places.push_back(fs::path(folder) / app.name());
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

/// With --root, a command or a system path means that root's file. Returns an empty path for a
/// program that is the host's.
std::string locate_in_root(const AppContext& app, const Software& software) {
    const std::string root = software.root_for(nullptr);
    std::error_code ignored;
    if (root.empty() || (app.has_bare_name() ? fs::is_regular_file(app.name(), ignored)
                                             : !Software::is_system(app.name()))) {
        return {};
    }
    const char* path = std::getenv("PATH");
    for (const std::string& folder : split_path_list(path ? path : "/usr/bin")) {
        const std::string place = fs::path(folder) / app.name();
        if (std::string found = Software::is_system(place) ? software.find(place, nullptr) : "";
            !found.empty()) {
            return found;
        }
    }
    throw Problem(status::not_found, "{}: no such program in the root {}; install it there",
                  app.name(), root);
}

void note_file(AppContext& app, const std::string& path) {
    app.host_path = fs::absolute(path);
    app.modified = fs::last_write_time(path);
}

/// Finds the ELF file that runs an app, and puts the words of any `#!` lines before its command.
void find_on_host(AppContext& app, Software& software) {
    const std::string asked = app.name();
    for (unsigned scripts = 0;; scripts++) {
        const std::string in_root = locate_in_root(app, software);
        const std::string path = in_root.empty() ? locate(app) : in_root;
        if (std::error_code ignored; scripts > 0 && !fs::exists(path, ignored)) {
            throw Problem(status::not_runnable,
                          "{} is a script for {}, which is missing; install it", asked, path);
        }
        const Words interpreter = interpreter_of(path);
        app.rank_path =
            in_root.empty() ? fs::canonical(path).string() : software.name_for(in_root, nullptr);
        if (interpreter.empty()) {
            app.packed = std::make_shared<PackedProgram>(pack_program(path));
            note_file(app, path);
            return;
        }
        if (scripts == image::ScriptLine::most_nested) {
            throw Problem(status::not_runnable,
                          "{} is a script whose interpreters lead to no program", asked);
        }
        software.add(app.rank_path, nullptr);
        app.command[0] = !in_root.empty()        ? app.rank_path
                         : app.directory.empty() ? path
                                                 : fs::absolute(path).string();
        app.command.insert(app.command.begin(), interpreter.begin(), interpreter.end());
    }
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

void find_program(AppContext& app, Software& software, bool nodes_may_have_more) {
    const bool is_stock = BootImage::is_stock_program(app.name());
    if (app.is_native) {
        const std::string path =
            is_stock ? (installation::files_for("native") / "bin" / app.name()).string()
                     : locate(app);
        interpreter_of(path); // It checks the file, and a script's first line.
        note_file(app, path);
        add_mpi_guard(app.environment);
        if (!app.inherits_environment) {
            inherit_software_variables(app);
        }
        return;
    }
    if (is_stock) {
        app.problem =
            Problem(status::not_found, "{}: no such program in the node's image", app.name());
        return;
    }
    try {
        find_on_host(app, software);
        if (!app.packed->interpreter.empty() && Board::for_machine(app.packed->machine)) {
            prepare_dynamic_program(app, software);
        }
        add_programs_to_start(app, software);
    } catch (const Problem& problem) {
        app.packed.reset();
        if (!app.has_bare_name() || !nodes_may_have_more) {
            throw;
        }
        app.problem = problem;
    }
}

} // namespace barempi::host
