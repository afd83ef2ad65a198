#include "host/mpirun/foreign_flags.h"

#include "host/common/values.h"

#include <algorithm>
#include <array>

namespace barempi::host {
namespace {

struct Refusal {
    const char* names;
    const char* why;
};

constexpr std::array<Refusal, 14> refusals{{
    {"npersocket,ppr", "ranks can be counted only for a whole node; use --npernode"},
    {"cpu-set,cpu-list,binding", "a node's cores are dealt out evenly; name them in a --rankfile"},
    {"nolocal,skip-launch-node,order-nodes,default-hostfile,max-vm-size",
     "name the job's nodes, in their order, with --hostfile or --host"},
    {"membind,cartofile,cf", "a node knows nothing of its sockets and their memory"},
    {"gpus-per-proc", "a node has no GPUs"},
    {"tune,am", "there are no MCA parameters; give variables with -x"},
    {"preload-files,set-cwd-to-session-dir",
     "ranks work in the host's own folders; see -wdir and --share"},
    {"xml,xml-file,xterm", "use --tag-output or --output-filename"},
    {"debug,debugger,tv", "run a debugger as the program, with --native"},
    {"enable-recovery,max-restarts,continuous,disable-auto-cleanup",
     "a rank's failure always ends the job"},
    {"print-all-exitcodes,report-child-jobs-separately",
     "mpirun names each rank that fails, and ends with the first one's status"},
    {"ompi-server,nameserver,dvm,hnp", "names and ports reach only within one job"},
    {"usize", "MPI_UNIVERSE_SIZE is the number of the nodes' slots"},
    {"index-argv-by-rank", "a rank finds its number in BAREMPI_RANK"},
}};

/// Returns the flags that say what one of Open MPI's parameters says, if there are any.
Words flags_for_parameter(const std::string& key, const std::string& value) {
    static const std::map<std::string, std::string> flags{
        {"rmaps_base_mapping_policy", "--map-by"},
        {"rmaps_base_schedule_policy", "--map-by"},
        {"rmaps_base_ranking_policy", "--rank-by"},
        {"rmaps_base_n_pernode", "--npernode"},
        {"rmaps_ppr_n_pernode", "--npernode"},
        {"rmaps_base_cpus_per_proc", "--cpus-per-proc"},
        {"rmaps_base_cpus_per_rank", "--cpus-per-proc"},
        {"rmaps_rank_file_path", "--rankfile"},
        {"orte_rankfile", "--rankfile"}};
    Words words;
    if (key == "mca_base_env_list") {
        for (const std::string& variable : split(value, ';')) {
            if (!variable.empty()) {
                words.insert(words.end(), {"-x", variable});
            }
        }
    } else if (const auto flag = flags.find(key); flag != flags.end()) {
        words = {flag->second, value};
    }
    return words;
}

/// Whether Open MPI would place ranks, or give them variables, by this parameter.
bool shapes_the_job(const std::string& key) {
    constexpr std::array starts{"rmaps", "hwloc_base_cpu", "mca_base_env_list",
                                "orte_default_hostfile", "orte_rankfile"};
    return !key.ends_with("_base_oversubscribe") &&
           std::ranges::any_of(starts, [&](const char* start) { return key.starts_with(start); });
}

/// Whether a value of --bind-to says which cores a rank gets, or how many.
bool names_cores(const std::string& binding) {
    const size_t colon = binding.find(':');
    return lower_case(binding).starts_with("cpu") ||
           (colon != std::string::npos &&
            binding.find_first_of("0123456789", colon) != std::string::npos);
}

} // namespace

void add_foreign_flags(Flags& flags, Words& implied, Words& notices) {
    flags.heading("Accepted, so that scripts for other MPIs run, and without effect");
    for (const char* names :
         {"--allow-run-as-root", "--use-hwthread-cpus", "--bind-to-core,--bind-to-socket",
          "-s,--preload-binary", "--noprefix", "--get-stack-traces", "--report-state-on-timeout",
          "--enable-x,--disable-x"}) {
        flags.add(names, "", [] {});
    }
    for (const char* names : {"--prefix", "--launcher,--bootstrap", "--launcher-exec", "--iface"}) {
        flags.add(names, "X", "", [](auto&) {});
    }
    flags.add("--bind-to", "X", "", [&](auto& text) {
        if (names_cores(text)) {
            notices.push_back(fmt::format(
                "--bind-to {} has no effect; --cores-per-rank and --rankfile choose cores", text));
        }
    });
    flags.add_pair(
        "--mca,--gmca", "KEY VALUE", "Unless a flag above says the same",
        [&](auto& key, auto& value) {
            const Words equal = flags_for_parameter(key, value);
            implied.insert(implied.end(), equal.begin(), equal.end());
            if (equal.empty() && shapes_the_job(key)) {
                notices.push_back(fmt::format(
                    "--mca {} has no effect; use --map-by, --rankfile, --hostfile or -x", key));
            }
        });
    for (const auto& [names, why] : refusals) {
        for (const std::string& name : split(names, ',')) {
            flags.refuse(name, why);
        }
    }
}

} // namespace barempi::host
