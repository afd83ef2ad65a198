#include "server/mpiproxy/environment.h"

#include "libchannel/native.h"
#include "libformats/profile.h"
#include "server/mpiproxy/failure.h"

#include <set>

namespace barempi::proxy {
namespace {

struct PlaceVariable {
    std::string_view name;
    size_t RankPlace::*value;
};

constexpr std::array<PlaceVariable, 9> place_variables{{
    {"OMPI_COMM_WORLD_RANK", &RankPlace::rank},
    {"OMPI_COMM_WORLD_SIZE", &RankPlace::size},
    {"OMPI_COMM_WORLD_LOCAL_RANK", &RankPlace::local_rank},
    {"OMPI_COMM_WORLD_LOCAL_SIZE", &RankPlace::local_size},
    {"OMPI_COMM_WORLD_NODE_RANK", &RankPlace::local_rank},
    {"PMI_RANK", &RankPlace::rank},
    {"PMI_SIZE", &RankPlace::size},
    {"MPI_LOCALRANKID", &RankPlace::local_rank},
    {"MPI_LOCALNRANKS", &RankPlace::local_size},
}};

constexpr std::array<std::string_view, 5> launcher_variables{
    "BAREMPI_RANK", "BAREMPI_SIZE", "BAREMPI_PROGRAM", channel::NativeSlave::variable,
    formats::launcher::profile_variable};

std::string_view variable_name(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

} // namespace

void InheritedEnvironment::add(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
        size_ += entry.size() + 1 + sizeof(char*); // Linux counts the pointer too.
        if (size_ > wire::max_environment_bytes) {
            throw JobFailure(Reason::other, "the environment exceeds 8 MiB");
        }
        if (const std::string_view name = variable_name(entry);
            std::ranges::count(launcher_variables, name) == 0 &&
            std::ranges::count(place_variables, name, &PlaceVariable::name) == 0) {
            entries_.push_back(entry);
        }
    }
}

void InheritedEnvironment::complete(wire::Program& program) const {
    if (!program.inherits_environment) {
        return;
    }
    std::set<std::string, std::less<>> own;
    for (const std::string& entry : program.environment) {
        own.emplace(variable_name(entry));
    }
    std::ranges::copy_if(entries_, std::back_inserter(program.environment),
                         [&](auto& entry) { return !own.contains(variable_name(entry)); });
}

void add_place_variables(wire::Program& program, const RankPlace& place) {
    for (const auto& [name, value] : place_variables) {
        if (std::ranges::count(program.environment, name, variable_name) == 0) {
            program.environment.push_back(std::string(name) + '=' + std::to_string(place.*value));
        }
    }
}

} // namespace barempi::proxy
