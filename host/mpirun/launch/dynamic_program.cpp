#include "host/mpirun/launch/dynamic_program.h"

#include "host/mpirun/launch/libraries.h"

#include <pwd.h>
#include <unistd.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

/// These say where a program's parts are, or how it reads text and how many threads it starts.
constexpr std::array inherited{
    "PATH=",  "HOME=",        "USER=",         "LOGNAME=",  "LANG=",  "LC_", "LD_LIBRARY_PATH=",
    "PYTHON", "VIRTUAL_ENV=", "CONDA_PREFIX=", "OPENBLAS_", "MPI4PY_"};

void inherit_variables(AppContext& app) {
    auto offer = [&](const std::string& entry) {
        if (!app.variable(entry.substr(0, entry.find('=')))) {
            app.environment.push_back(entry);
        }
    };
    for (char** entry = environ; *entry; entry++) {
        if (const std::string_view text = *entry; std::ranges::any_of(
                inherited, [&](const char* start) { return text.starts_with(start); })) {
            offer(*entry);
        }
    }
    offer("HWLOC_HIDE_ERRORS=2"); // It would complain of the missing /sys in every rank.
    // The node makes /etc/passwd from these two.
    if (const passwd* user = getpwuid(getuid())) {
        offer(std::string("USER=") + user->pw_name);
        offer(std::string("HOME=") + user->pw_dir);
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
    app.basic_libraries = find_libraries(app, software);
}

} // namespace barempi::host
