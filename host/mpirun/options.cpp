#include "host/mpirun/options.h"

#include "host/common/text_lines.h"
#include "host/common/values.h"
#include "host/mpirun/app_file.h"
#include "host/mpirun/app_flags.h"
#include "host/mpirun/foreign_flags.h"
#include "host/mpirun/launch/environment.h"
#include "host/mpirun/mapping_flags.h"
#include "libformats/checks.h"
#include "libformats/profile.h"

#include <filesystem>

namespace barempi::host {
namespace {

constexpr unsigned most_ranks = wire::max_nodes * formats::most_ranks_per_node;
constexpr size_t most_programs = 4096;

std::string checked_directory(const std::string& text) {
    if (std::error_code ignored; !std::filesystem::is_directory(text, ignored)) {
        throw Problem(status::usage, "{} is not a directory", text);
    }
    return std::filesystem::absolute(text);
}

Inheritance listed_variables(const std::string& names) {
    Inheritance inheritance{.is_whole = false};
    for (const std::string& name : split(names, ',')) {
        pass_variable(name, inheritance.listed);
    }
    return inheritance;
}

/// MPICH's and Open MPI's launchers read this variable too. MPICH's takes -1 for no limit.
Timeout timeout_from_environment() {
    constexpr const char* name = "MPIEXEC_TIMEOUT";
    const char* text = std::getenv(name);
    if (!text || *text == '\0' || std::string_view(text) == "-1") {
        return {};
    }
    try {
        return {parse_seconds(text), name};
    } catch (const Problem& problem) {
        throw Problem(problem.status(), "{}: {}", name, problem.what());
    }
}

class Parser {
  public:
    Parser() {
        add_job_flags();
        add_tool_flags();
        add_mapping_flags(flags_, options_.job);
        add_environment_flags();
        add_stream_flags();
        add_node_flags();
        add_foreign_flags(flags_, implied_flags_, options_.notices);
    }

    std::optional<Options> parse(const Words& words) {
        const auto command = take_flags(words);
        if (!command || !(app_file_ ? take_app_file(*command) : take_programs(*command))) {
            return std::nullopt;
        }
        return finish();
    }

  private:
    /// Takes the flags before a program, and returns the rest. It returns nothing, and its callers
    /// return false, if it has printed the help or the version.
    std::optional<Words> take_flags(std::span<const std::string> words) {
        app_ = default_app_;
        app_flags_.emplace_back();
        auto command = flags_.parse(words);
        note_given_flags();
        flags_.parse(std::exchange(implied_flags_, {}));
        note_given_flags();
        return command;
    }

    /// Takes a program whose flags have been taken, and all that follows it between colons.
    bool take_programs(std::optional<Words> command) {
        while (command) {
            const auto colon = std::ranges::find(*command, ":");
            app_.command.assign(command->begin(), colon);
            if (app_.command.empty() || app_.name().empty()) {
                throw Problem(
                    status::usage,
                    "no program is named; try mpirun -n 4 ./program, or see mpirun --help");
            }
            ranks_ += app_.ranks.value_or(1);
            if (options_.job.apps.size() == most_programs || ranks_ > most_ranks) {
                throw Problem(
                    status::usage,
                    "there are more than 4,096 programs or 32,768 ranks, the limits for a job");
            }
            if (app_.directory.empty() && std::ranges::count(options_.shares, ".") == 0) {
                options_.shares.emplace_back(".");
            }
            options_.job.apps.push_back(app_);
            if (colon == command->end()) {
                return true;
            }
            command = take_flags({colon + 1, command->end()});
        }
        return false;
    }

    /// What the command line gives for a program holds for each line that does not say otherwise.
    bool take_app_file(const Words& command) {
        if (!command.empty()) {
            throw Problem(status::usage, "{} names the programs, so leave out {}", *app_file_,
                          command[0]);
        }
        default_app_ = app_;
        for (const AppLine& line : parse_app_file(*app_file_, read_text_file(*app_file_))) {
            try {
                if (!take_programs(take_flags(line.words))) {
                    return false;
                }
            } catch (const Problem& problem) {
                throw Problem(problem.status(), "{}: {}", line.place, problem.what());
            }
        }
        const AppFlags defaults = app_flags_.front();
        app_flags_.erase(app_flags_.begin());
        apply_defaults(app_flags_, defaults);
        return true;
    }

    void add_job_flags() {
        JobSpec& job = options_.job;
        flags_.heading("For each program");
        flags_.add("-n,-c,--np", "N", "How many ranks (one for each core or slot)",
                   [&](auto& text) { app_.ranks = parse_number(text, 1, most_ranks); });
        flags_.add("--native", "Run it as Linux processes on this host", app_.is_native);
        flags_.add("--wdir,--wd", "DIR", "Its working directory", [&](auto& text) {
            options_.shares.push_back(app_.directory = checked_directory(text));
        });
        flags_.add("--path", "DIR:DIR", "Where to look for it, before the PATH",
                   [&](auto& text) { app_.search_path = text; });
        flags_.heading("For the job");
        flags_.add("--app,--configfile", "FILE", "The programs, each on a line with its flags",
                   [&](auto& text) {
                       if (app_file_ || app_flags_.size() > 1) {
                           throw Problem(status::usage, "give one such file, and no other program");
                       }
                       app_file_ = text;
                   });
        flags_.add("--share", "DIR", "Let the ranks reach it, besides their working directory",
                   [&](auto& text) { options_.shares.push_back(checked_directory(text)); });
        flags_.add("--root", "DIR", "Take /usr, /lib and the other system folders from there",
                   [&](auto& text) {
                       options_.root = std::filesystem::canonical(checked_directory(text));
                   });
        flags_.add("--timeout", "SECONDS", "End the job after this long",
                   [&](auto& text) { options_.timeout.length = parse_seconds(text); });
        flags_.add("--grace", "SECONDS", "How long ranks that catch SIGTERM or Ctrl-C may take (5)",
                   [&](auto& text) { job.grace = parse_seconds(text); });
        flags_.add("--no-deadlock-check", "Neither end it for a deadlock, nor warn of polling",
                   job.skips_deadlock_check);
        flags_.add("--stack", "SIZE", "Stack of each rank (8M)",
                   [&](auto& text) { job.stack_size = parse_size(text, 64 * kib, 16 * gib); });
        flags_.add("--overcommit", "Give ranks their memory only when they touch it",
                   job.overcommits);
        flags_.add("-v,--verbose", "Say what is sent, and where each rank runs", job.verbose);
        flags_.add("-q,--quiet", "Leave out notices that the job can do without", job.is_quiet);
    }

    void add_tool_flags() {
        flags_.heading("Debugging and profiling");
        flags_.add("--gdb", "RANK|crash", "Run gdb on that rank, or on the first that fails",
                   [this](auto& text) {
                       options_.debug.awaits_crash = text == "crash";
                       options_.debug.rank =
                           text == "crash"
                               ? formats::ProcessId::none
                               : formats::ProcessId{parse_number(text, 0, most_ranks - 1)};
                   });
        flags_.add("--core-dir", "DIR", "Write core.RANK there for each rank that crashes",
                   [this](auto& text) { options_.debug.core_folder = text; });
        flags_.add("--check", "Also report mistakes in MPI calls that may go unpunished",
                   [this] { global_variables_[formats::check_variable] = "1"; });
        flags_.add("--profile", "End with a table of where the time went", options_.profile);
        flags_.add("--trace", "FILE", "Write every call and message there, for Perfetto",
                   [&](auto& text) { options_.trace_file = text; });
        flags_.add("--flame", "FILE", "Write sampled stacks there, for a flame graph",
                   [&](auto& text) { options_.flame_file = text; });
    }

    void apply_tool_flags() {
        JobSpec& job = options_.job;
        for (const char* name : {"--gdb", "--core-dir", "--flame"}) {
            if (given_.contains(name) && std::ranges::all_of(job.apps, &AppContext::is_native)) {
                throw Problem(status::usage,
                              "{} is for ranks on nodes; with --native, Linux's own "
                              "gdb, core files and perf work",
                              name);
            }
        }
        if (options_.profile || options_.trace_file) {
            global_variables_[formats::launcher::profile_variable] =
                options_.trace_file ? "trace" : "profile";
        }
        job.debugged = options_.debug.rank;
        job.halts_crashes = options_.debug.awaits_crash || options_.debug.core_folder;
        job.samples = options_.profile || options_.flame_file;
        job.holds_end = job.samples || options_.trace_file || options_.debug.is_wanted();
    }

    void add_environment_flags() {
        flags_.heading("The environment");
        flags_.add("-x", "NAME[=VALUE]",
                   "Give a program a variable; the others too, unless they differ",
                   [&](auto& text) { pass_variable(text, app_flags_.back().variables); });
        flags_.add_pair("--env", "NAME VALUE", "Give one program a variable",
                        [&](auto& name, auto& value) {
                            pass_variable(name + '=' + value, app_flags_.back().private_variables);
                        });
        flags_.add_pair("--genv", "NAME VALUE", "Give all ranks a variable",
                        [&](auto& name, auto& value) {
                            pass_variable(name + '=' + value, app_flags_.back().variables);
                            pass_variable(name + '=' + value, global_variables_);
                        });
        flags_.add("--genvall", "Pass on all of mpirun's variables (the default)",
                   [&] { inheritance_ = {}; });
        flags_.add("--genvnone", "Pass on only the few that programs need",
                   [&] { inheritance_ = {.is_whole = false}; });
        flags_.add("--genvlist", "A,B", "Pass on those few, and these",
                   [&](auto& text) { inheritance_ = listed_variables(text); });
        flags_.add("--envall", "As --genvall, for one program",
                   [&] { app_flags_.back().inheritance = Inheritance{}; });
        flags_.add("--envnone", "As --genvnone, for one program",
                   [&] { app_flags_.back().inheritance = Inheritance{.is_whole = false}; });
        flags_.add("--envlist", "A,B", "As --genvlist, for one program",
                   [&](auto& text) { app_flags_.back().inheritance = listed_variables(text); });
    }

    void add_stream_flags() {
        flags_.heading("Input and output");
        flags_.add("--stdin", "RANK|none", "Who gets standard input (0)", [&](auto& text) {
            if (text == "all") {
                throw Problem(status::usage, "only one rank can read it; let each open a file");
            }
            options_.job.input_rank =
                text == "none" ? formats::ProcessId::none
                               : formats::ProcessId{parse_number(text, 0, most_ranks - 1)};
        });
        options_.output.add_flags(flags_);
    }

    void add_node_flags() {
        JobSpec& job = options_.job;
        flags_.heading("For nodes that are up already (each program may name its own)");
        flags_.add("-f,--hostfile,--machinefile", "FILE", "The nodes, one on each line",
                   [&](auto& text) { app_flags_.back().hostfiles.push_back(text); });
        flags_.add("-H,--host,--hosts", "A,B:2", "The nodes, between commas; picks from a hostfile",
                   [&](auto& text) { app_flags_.back().host_lists.push_back(text); });
        flags_.add("--key", "FILE", "Their key (~/.config/barempi/key)",
                   [&](auto& text) { options_.nodes.key_file = text; });
        flags_.add("--wait", "Queue for them, if too many are busy", job.waits);
        flags_.add("--force", "End any job that they are running", job.force);
        flags_.add("--link-timeout", "SECONDS", "Give up on a silent node (60; 0 is never)",
                   [&](auto& text) {
                       job.link_timeout = parse_seconds(text);
                       if (job.link_timeout != 0 && job.link_timeout < second) {
                           throw Problem(status::usage, "give at least 1 second, or 0 for never");
                       }
                   });
        flags_.heading("For the nodes that mpirun starts otherwise");
        options_.nodes.machine.add_flags(flags_);
        flags_.add("--board", "pc|arm64|rpi3", "The kind of node (one that runs the program)",
                   [this](auto& text) { options_.nodes.board = &Board::named(text); });
    }

    void note_given_flags() {
        constexpr std::array one_for_the_job{"--timeout",
                                             "--ppn",
                                             "--cores-per-rank",
                                             "--stack",
                                             "--trace",
                                             "--flame",
                                             "--gdb",
                                             "--core-dir",
                                             "--key",
                                             "--link-timeout",
                                             "--nodes",
                                             "--cores",
                                             "--memory",
                                             "--accel",
                                             "--board",
                                             "--root",
                                             "--map-by",
                                             "--rank-by",
                                             "--npernode",
                                             "--rankfile",
                                             "--stdin",
                                             "--prepend-pattern",
                                             "--output-filename",
                                             "--outfile-pattern",
                                             "--errfile-pattern",
                                             "--grace"};
        for (const auto& [name, value] : flags_.given()) {
            const std::string before = std::exchange(given_[name], value);
            if (!before.empty() && before != value &&
                std::ranges::count(one_for_the_job, name) > 0) {
                options_.notices.push_back(
                    fmt::format("{} is for the whole job, so {} replaces {} for all programs", name,
                                value, before));
            }
        }
    }

    void note_idle_flags() {
        const bool all_native = std::ranges::all_of(options_.job.apps, &AppContext::is_native);
        auto note = [&](std::initializer_list<const char*> names, const char* when) {
            for (const char* name : names) {
                if (given_.contains(name)) {
                    options_.notices.push_back(fmt::format("{} has no effect {}", name, when));
                }
            }
        };
        if (all_native) {
            note({"--memory", "--accel"}, "with --native, which boots no node");
            note({"--share"}, "with --native, where ranks reach all files");
            note({"--root"}, "with --native, where ranks run on this host's system");
        }
        const char* preloaded = std::getenv("LD_PRELOAD");
        if (preloaded && *preloaded != '\0' &&
            std::ranges::any_of(options_.job.apps, [](const AppContext& app) {
                return !app.is_native && app.inherits_environment && !app.variable("LD_PRELOAD");
            })) {
            options_.notices.emplace_back("ranks on nodes get LD_PRELOAD only with -x LD_PRELOAD");
        }
        if (options_.nodes.hosts.empty()) {
            note({"--key", "--wait", "--force"},
                 all_native ? "with --native" : "without --hostfile or --host");
        }
    }

    Options finish() {
        if (!given_.contains("--timeout")) {
            options_.timeout = timeout_from_environment();
        }
        apply_tool_flags();
        assign_variables(options_.job.apps, app_flags_, global_variables_, inheritance_);
        options_.job.environment = environment_for_nodes(options_.shares);
        check_argument_size(options_.job.apps);

        options_.nodes.hosts = assign_hosts(options_.job.apps, app_flags_);
        if (!options_.job.rankfile.empty()) {
            adopt_rankfile(options_.job, options_.nodes);
        }
        if (!options_.nodes.hosts.empty() && !options_.nodes.machine.is_default()) {
            throw Problem(status::usage,
                          "--nodes, --cores, --memory and --accel describe nodes to start; "
                          "leave them out with --hostfile or --host");
        }
        if (options_.nodes.board &&
            (!options_.nodes.hosts.empty() ||
             std::ranges::all_of(options_.job.apps, &AppContext::is_native))) {
            throw Problem(status::usage, "--board describes nodes to start; leave it out with "
                                         "--hostfile, --host or --native");
        }
        if (!options_.nodes.hosts.empty() &&
            std::ranges::all_of(options_.job.apps, &AppContext::is_native)) {
            throw Problem(status::usage,
                          "--native runs on this host; leave out --hostfile and --host");
        }
        if (options_.job.waits && options_.job.force) {
            throw Problem(status::usage, "--wait and --force contradict each other; give one");
        }
        options_.nodes.joins_outputs = options_.output.joins_streams();
        note_idle_flags();
        if (options_.job.is_quiet) {
            options_.notices.clear();
        }
        return std::move(options_);
    }

    Options options_;
    AppContext app_;
    AppContext default_app_;
    std::optional<std::string> app_file_;
    size_t ranks_ = 0; // The least that the programs so far come to.
    std::vector<AppFlags> app_flags_;
    Words implied_flags_;
    Variables global_variables_;
    Inheritance inheritance_;
    // The flags seen so far, across all programs, each with its last value.
    std::map<std::string, std::string> given_;
    Flags flags_{
        "mpirun", "[FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...",
        "Runs an MPI job on BareMPI nodes. Without --hostfile or --host it boots its own in QEMU:\n"
        "inside a Slurm allocation, one on each machine. Long flags take one dash or two."};
};

} // namespace

std::optional<Options> parse_options(const Words& words) {
    return Parser().parse(words);
}

} // namespace barempi::host
