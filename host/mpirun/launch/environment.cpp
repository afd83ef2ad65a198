#include "host/mpirun/launch/environment.h"

#include "host/mpirun/launch/software.h"

#include <unistd.h>

namespace barempi::host {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view entry, Prefixes prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return entry.starts_with(prefix); });
}

bool is_shared_folder(const std::string& path, const Words& shares) {
    std::error_code ignored;
    const std::string real = std::filesystem::canonical(path, ignored);
    return !real.empty() && std::ranges::any_of(shares, [&](const std::string& share) {
        return is_within(real, std::filesystem::canonical(share, ignored).string());
    });
}

} // namespace

Words environment_for_nodes(const Words& shares) {
    Words entries;
    for (char** each = environ; *each; each++) {
        const std::string entry = *each;
        // The host's preloaded libraries are built for its processor and its C library, and an
        // outer launcher's descriptors and sockets do not exist on a node.
        const bool is_the_hosts =
            starts_with_any(entry, {"LD_PRELOAD=", "LD_AUDIT=", "PMI_", "PMIX_"});
        const bool is_out_of_reach =
            starts_with_any(entry, {"TMPDIR=", "TMP=", "TEMP=", "OLDPWD="}) &&
            !is_shared_folder(entry.substr(entry.find('=') + 1), shares);
        if (!is_the_hosts && !is_out_of_reach) {
            entries.push_back(entry);
        }
    }
    return entries;
}

void inherit_software_variables(AppContext& app) {
    for (char** entry = environ; *entry; entry++) {
        if (starts_with_any(*entry, {"PATH=", "HOME=", "USER=", "LOGNAME=", "LANG=", "LC_",
                                     "LD_LIBRARY_PATH=", "PYTHON", "VIRTUAL_ENV=", "CONDA_PREFIX=",
                                     "OPENBLAS_", "MPI4PY_", "HWLOC_HIDE_ERRORS="})) {
            offer_variable(app, *entry);
        }
    }
}

void offer_variable(AppContext& app, const std::string& entry) {
    if (!app.variable(entry.substr(0, entry.find('=')))) {
        app.environment.push_back(entry);
    }
}

} // namespace barempi::host
