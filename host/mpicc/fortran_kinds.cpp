#include "host/mpicc/fortran_kinds.h"

#include "host/common/values.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

namespace barempi::host {
namespace {

/// The names that a source file uses, in lower case.
using Names = std::set<std::string>;

/// What a flag does to one type.
struct Change {
    std::string flag;
    const char* type;
    unsigned library_size;
    Words broken; ///< The MPI names that the flag breaks. If empty, it breaks all.
};

/// The last of the flag and its `-fno-` form counts.
bool is_on(const Words& arguments, const std::string& flag) {
    const Words forms{flag, "-fno-" + flag.substr(2)};
    const auto last =
        std::find_first_of(arguments.rbegin(), arguments.rend(), forms.begin(), forms.end());
    return last != arguments.rend() && *last == flag;
}

std::vector<Change> changes_by(const Words& arguments) {
    const Words reals{"mpi_real", "mpi_complex", "mpi_2real"};
    const Words doubles{"mpi_double_precision", "mpi_double_complex", "mpi_2double_precision"};
    std::vector<Change> changes;
    for (const std::string& flag : std::set(arguments.begin(), arguments.end())) {
        auto change = [&](const char* type, unsigned size, Words names, const Words& more = {}) {
            names.insert(names.end(), more.begin(), more.end());
            if (is_on(arguments, flag)) {
                changes.push_back({flag, type, size, names});
            }
        };
        if (flag == "-fdefault-integer-8" || flag == "-finteger-4-integer-8") {
            change("INTEGER", 4, {});
        } else if (flag.starts_with("-fdefault-real-")) {
            change("REAL", 4, reals);
            if (!is_on(arguments, "-fdefault-double-8")) {
                change("DOUBLE PRECISION", 8, doubles, {"mpi_wtime", "mpi_wtick"});
            }
        } else if (flag.starts_with("-freal-4-real-")) {
            change("REAL", 4, reals, {"mpi_real4", "mpi_complex8"});
        } else if (flag.starts_with("-freal-8-real-")) {
            change("DOUBLE PRECISION", 8, doubles,
                   {"mpi_wtime", "mpi_wtick", "mpi_real8", "mpi_complex16"});
        }
    }
    return changes;
}

bool is_fortran_source(const std::string& argument) {
    const Words suffixes{".f", ".for", ".ftn", ".fpp", ".f90", ".f95", ".f03", ".f08"};
    const std::string suffix = lower_case(std::filesystem::path(argument).extension().string());
    return !argument.starts_with('-') && std::ranges::count(suffixes, suffix) > 0;
}

/// Returns the names in a source file that start with "mpi". A pipe is not read, since the compiler
/// needs its content.
Names names_in(const std::string& path) {
    Names names;
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
        return names;
    }
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        std::string name;
        for (const char character : lower_case(line.substr(0, line.find('!'))) + ' ') {
            if (std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_') {
                name += character;
            } else if (const std::string whole = std::exchange(name, {});
                       whole.starts_with("mpi")) {
                names.insert(whole);
            }
        }
    }
    // A module has its own declarations of the clock's functions, which no flag reaches.
    if (!names.contains("mpif")) {
        names.erase("mpi_wtime");
        names.erase("mpi_wtick");
    }
    return names;
}

} // namespace

Words check_fortran_kinds(const Words& arguments) {
    Words sources;
    std::ranges::copy_if(arguments, std::back_inserter(sources), is_fortran_source);
    const bool names_language =
        std::ranges::any_of(arguments, [](auto& word) { return word.starts_with("-x"); });
    if (sources.empty() && !names_language) {
        return {};
    }
    Words warnings;
    for (const Change& change : changes_by(arguments)) {
        const std::string cause =
            fmt::format("{} changes the size of {}, which for MPI has {} bytes", change.flag,
                        change.type, change.library_size);
        for (const std::string& source : sources) {
            for (const std::string& name : names_in(source)) {
                if (change.broken.empty() ? name.starts_with("mpi_")
                                          : std::ranges::count(change.broken, name) > 0) {
                    throw Problem(
                        status::usage,
                        "{}, so {} in {} would give wrong data; leave the flag out, or add "
                        "--allow-other-kinds if the program allows for that",
                        cause, name, source);
                }
            }
        }
        warnings.push_back(cause + "; --allow-other-kinds says that the program allows for that");
    }
    return warnings;
}

} // namespace barempi::host
