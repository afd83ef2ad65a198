// mpicc, mpicxx, mpifort and their other names: the stock GCC, with our header and library.
#include "host/common/board.h"
#include "host/common/installation.h"
#include "host/common/values.h"
#include "host/mpicc/fortran_kinds.h"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <optional>
#include <unistd.h>

namespace barempi::host {
namespace {

constexpr const char* help = R"(Usage: {0} [--board BOARD] [ARGUMENTS OF {1}]

Compiles and links an MPI program for BareMPI. The same file runs on a node, with mpirun --native,
and by itself as a world of one. With -fsanitize it does not run on a node. What mpicc_abi and
mpicxx_abi build also runs with any other MPI that has the standard ABI.

  --board BOARD        pc for x86-64; arm64, rpi3 or rpi4 for every Arm node (this host's)
  -static              Put all libraries, and BareMPI's, into the program
  --allow-other-kinds  Accept Fortran flags that change a type's size, like -fdefault-integer-8
  -show, -showme       Print the command, and do not run it
  -compile_info, -link_info
                       The same, as MPICH spells it
  -showme:WHAT         Print compile, link, incdirs, libdirs, libs, command or version
  --help               Print this help; {1} --help has the compiler's
  --version            Print our version and the compiler's

The variable {2} names another compiler than {1}.
)";

Words joined(std::initializer_list<Words> parts) {
    Words words;
    for (const Words& part : parts) {
        words.insert(words.end(), part.begin(), part.end());
    }
    return words;
}

/// Build systems understand -Wl best, but it would split a folder's name at a comma.
Words run_path(const std::string& folder) {
    if (folder.find(',') != std::string::npos) {
        return {"-Xlinker", "-rpath", "-Xlinker", folder, "-Wl,--enable-new-dtags"};
    }
    return {"-Wl,-rpath," + folder, "-Wl,--enable-new-dtags"};
}

struct Wrapper {
    std::string name;
    std::string compiler;
    std::string variable;
    bool is_fortran;
    const Board* board = &Board::like_host();
    Words arguments{};
    bool allows_other_kinds = false;
    std::optional<std::string> show{}; ///< What follows the colon of -showme.

    std::string library_directory() const { return board->files(); }
    bool is_static() const { return has({"-static", "--static", "-static-pie", "-r"}); }

    /// The shared libmpi has its own C++ runtime.
    Words libraries() const {
        if (name.find("_abi") != name.npos) {
            if (is_static()) {
                throw Problem(status::usage,
                              "a static program cannot change its MPI; use mpicc or mpicxx");
            }
            return {"mpi_abi"};
        }
        Words names = is_fortran ? Words{"mpifort", "mpi"} : Words{"mpi"};
        if (is_static()) {
            names.emplace_back("stdc++");
        }
        return names;
    }

    /// Fortran's module lies with the board's libraries.
    Words include_directories() const {
        return is_fortran ? Words{installation::headers(), library_directory()}
                          : Words{installation::headers()};
    }

    Words compile_flags() const {
        Words flags;
        for (const std::string& directory : include_directories()) {
            flags.push_back("-I" + directory);
        }
        if (is_fortran) { // mpif.h has no interfaces, and a routine takes buffers of every type.
            flags.emplace_back("-fallow-argument-mismatch");
        }
        return flags;
    }

    bool has(std::initializer_list<std::string_view> flags) const {
        return std::ranges::find_first_of(arguments, flags) != arguments.end();
    }

    std::string search_flag() const { return "-L" + library_directory(); }

    Words library_flags() const {
        Words flags;
        if (!is_static()) {
            const Words path = run_path(library_directory());
            flags.insert(flags.end(), path.begin(), path.end());
        } else if (!has({"-r"})) {
            flags.emplace_back("-Wl,--gc-sections");
        }
        for (const std::string& library : libraries()) {
            flags.push_back("-l" + library);
        }
        return flags;
    }

    /// With libraries but no file, as for `mpicc -v`, GCC would try to link.
    bool links() const {
        const bool has_input = std::ranges::any_of(
            arguments, [](auto& word) { return word == "-" || !word.starts_with('-'); });
        return (has_input || show) && !has({"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"});
    }

    /// Our folder is searched first, since one of the user's may hold another MPI's library.
    Words command() const {
        return links()
                   ? joined(
                         {{compiler}, compile_flags(), {search_flag()}, arguments, library_flags()})
                   : joined({{compiler}, compile_flags(), arguments});
    }

    Words answer() const {
        const std::array<std::pair<std::string_view, Words>, 8> answers{{
            {"", command()},
            {"compile", compile_flags()},
            {"link", joined({{search_flag()}, library_flags()})},
            {"incdirs", include_directories()},
            {"libdirs", {library_directory()}},
            {"libs", libraries()},
            {"command", {compiler}},
            {"version", {name + ":", "BareMPI", BAREMPI_VERSION}},
        }};
        for (const auto& [question, words] : answers) {
            if (question == *show) {
                return words;
            }
        }
        throw Problem(status::usage, "unknown flag -showme:{}; see {} --help", *show, name);
    }
};

void take_words(Wrapper& wrapper, const Words& words) {
    for (auto word = words.begin(); word != words.end(); word++) {
        const std::string flag = word->substr(word->starts_with("--") ? 1 : 0);
        if (flag == "-board" || flag.starts_with("-board=")) {
            const std::string board = flag != "-board"          ? flag.substr(7)
                                      : word + 1 != words.end() ? *++word
                                                                : "";
            try {
                wrapper.board = &Board::named(board);
            } catch (const Problem& problem) {
                throw Problem(status::usage, "--board: {}", problem.what());
            }
        } else if (flag == "-allow-other-kinds") {
            wrapper.allows_other_kinds = true;
        } else if (flag == "-show" || flag == "-showme" || flag == "-link_info" ||
                   flag == "-link-info" || flag == "-compile_info" || flag == "-compile-info") {
            wrapper.show = "";
        } else if (flag.starts_with("-showme:")) {
            wrapper.show = flag.substr(8);
        } else {
            wrapper.arguments.push_back(*word);
        }
    }
}

int wrap(const std::string& name, const Words& words) {
    const bool is_cxx = name.starts_with("mpicxx") || name.starts_with("mpic++");
    Wrapper wrapper = name.starts_with("mpif") ? Wrapper{name, "gfortran", "BAREMPI_FC", true}
                      : is_cxx                 ? Wrapper{name, "g++", "BAREMPI_CXX", false}
                                               : Wrapper{name, "gcc", "BAREMPI_CC", false};
    take_words(wrapper, words);
    wrapper.compiler.insert(0, wrapper.board->tool_prefix());
    if (const char* other = std::getenv(wrapper.variable.c_str()); other && *other != '\0') {
        wrapper.compiler = other;
    }
    if (wrapper.show) {
        Words answer = wrapper.answer();
        std::ranges::transform(answer, answer.begin(), for_shell);
        fmt::print("{}\n", fmt::join(answer, " "));
        return 0;
    }
    if (wrapper.has({"--help", "-help"})) {
        fmt::print(fmt::runtime(help), name, wrapper.compiler, wrapper.variable);
        return 0;
    }
    if (wrapper.has({"--version"})) {
        fmt::print("{} (BareMPI) {}\n", name, BAREMPI_VERSION);
        std::fflush(stdout);
    }
    if (!wrapper.allows_other_kinds && !wrapper.has({"-E", "-M", "-MM"})) {
        for (const std::string& warning : check_fortran_kinds(wrapper.arguments)) {
            fmt::print(stderr, "{}: warning: {}\n", name, warning);
        }
    }

    Words command = wrapper.command();
    std::vector<char*> pointers;
    std::ranges::transform(command, std::back_inserter(pointers),
                           [](std::string& word) { return word.data(); });
    pointers.push_back(nullptr);
    execvp(pointers[0], pointers.data());
    throw Problem(status::not_found, "cannot run {}: {}; install it (apt install {}{})",
                  wrapper.compiler, std::strerror(errno), wrapper.is_fortran ? "gfortran" : "g++",
                  wrapper.board->is_like_host()  ? ""
                  : *wrapper.board == boards::pc ? "-x86-64-linux-gnu"
                                                 : "-aarch64-linux-gnu");
}

} // namespace
} // namespace barempi::host

int main(int argc, char** argv) {
    const std::string name = std::filesystem::path(argv[0]).filename();
    return barempi::host::run_command(name.c_str(), argc, argv, [&](const auto& words) {
        return barempi::host::wrap(name, words);
    });
}
