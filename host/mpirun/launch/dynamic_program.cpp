#include "host/mpirun/launch/dynamic_program.h"

#include "host/mpirun/launch/environment.h"
#include "host/mpirun/launch/libraries.h"

#include <pwd.h>
#include <unistd.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

void inherit_variables(AppContext& app) {
    inherit_software_variables(app);
    // It would complain of the missing /sys in every rank.
    offer_variable(app, "HWLOC_HIDE_ERRORS=2");
    // The node makes /etc/passwd from these two.
    if (const passwd* user = getpwuid(getuid())) {
        offer_variable(app, std::string("USER=") + user->pw_name);
        offer_variable(app, std::string("HOME=") + user->pw_dir);
    }
}

/// A venv's Python is a link to another installation's, so both may be needed.
void add_environments(const AppContext& app, Software& software, const Board* board) {
    for (const fs::path program : {app.host_path, app.rank_path}) {
        const fs::path prefix = program.parent_path() / "..";
        std::error_code ignored;
        if (exists(prefix / "pyvenv.cfg", ignored) || exists(prefix / "conda-meta", ignored) ||
            exists(prefix / "lib" / program.filename() / "os.py", ignored)) {
            software.add_environment(prefix, board);
        }
    }
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME"}) {
        if (const auto folder = app.variable(name); folder && !folder->empty()) {
            software.add_environment(app.absolute(*folder), board);
        }
    }
}

} // namespace

void prepare_dynamic_program(AppContext& app, Software& software) {
    const Board* board = Board::for_machine(app.packed->machine);
    inherit_variables(app);
    software.add(app.rank_path, board);
    software.add_environment(board->files(), board);
    add_environments(app, software, board);
    if (const auto home = app.variable("HOME")) {
        software.add(*home + "/.local/lib", board);
    }
    for (const std::string& folder : split_path_list(app.variable("PYTHONPATH").value_or(""))) {
        software.add(app.absolute(folder), board);
    }
    std::string preloaded = app.variable("LD_PRELOAD").value_or("");
    std::ranges::replace(preloaded, ' ', ':');
    for (const std::string& library : split_path_list(preloaded)) {
        if (library.find('/') != std::string::npos) {
            software.add(app.absolute(library), board);
        }
    }
    app.basic_libraries = find_libraries(app, software);
}

void add_programs_to_start(const AppContext& app, Software& software) {
    const Board* board = Board::for_machine(app.packed->machine);
    // With --root, the host's commands must not stand in for those that the root lacks.
    auto is_the_hosts = [&](const std::string& path) {
        return !software.is_in_root(path, nullptr);
    };
    for (const std::string& folder : split_path_list(app.variable("PATH").value_or(""))) {
        if (is_the_hosts(app.absolute(folder))) {
            software.add(app.absolute(folder), board);
        }
    }
    for (const std::string& word : std::span(app.command).subspan(1)) {
        std::error_code error;
        const fs::path path = word.find('/') == word.npos ? "" : app.absolute(word);
        if (!board || !is_the_hosts(path) || !fs::is_regular_file(path, error) ||
            access(path.c_str(), X_OK) != 0) {
            continue;
        }
        software.add(path, board);
        if (app.packed->interpreter.empty()) {
            continue;
        }
        AppContext later = app;
        later.host_path = path;
        later.rank_path = fs::canonical(path);
        add_environments(later, software, board);
        try {
            find_libraries(later, software);
        } catch (const Problem&) { // NOLINT(bugprone-empty-catch): the rank may never start it.
        }
    }
}

} // namespace barempi::host
