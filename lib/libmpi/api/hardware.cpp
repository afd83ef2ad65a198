// Splitting a communicator by hardware. The resources that ranks can share are a node and a core.
#include "libmpi/api/session.h"
#include "libmpi/comm_create/comm_split.h"

namespace barempi::mpi::api {
namespace {

constexpr const char* resource_key = "mpi_hw_resource_type";
constexpr const char* node_resource = "barempi://node";
constexpr const char* core_resource = "barempi://core";

bool is_one_of(const std::string& name, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names,
                               [&](auto* each) { return strcasecmp(name.c_str(), each) == 0; });
}

// Ranks share a resource if they have the same colour for it.

int color_of_node() {
    return static_cast<int>(Attachment::get().info().node);
}

/// A rank with several cores has none, and nor has one that Linux may move.
int color_of_core() {
    const channel::Cores cores = Attachment::get().facts().cores;
    return sys::on_node() && cores.count == 1
               ? static_cast<int>((cores.first + 1) * formats::most_nodes) + color_of_node()
               : MPI_UNDEFINED;
}

/// Programs know the names that hwloc has, from other MPIs.
int color_of_resource(MPI_Info info) {
    const std::string name = find_hint(info, resource_key).value_or("");
    return is_one_of(name, {node_resource, "mpi_shared_memory", "hwloc://Machine", "machine"})
               ? color_of_node()
           : is_one_of(name, {core_resource, "hwloc://Core", "core"}) ? color_of_core()
                                                                      : MPI_UNDEFINED;
}

int color_of_process_set(const std::string& name, const Communicator& parent) {
    const Communicator* set =
        parent.session != MPI_SESSION_NULL ? find_process_set(name.c_str()) : nullptr;
    return set ? static_cast<int>(set->local().processes[0]) : MPI_UNDEFINED;
}

int color_of(int split_type, MPI_Info info, const Communicator& parent) {
    switch (split_type) {
    case MPI_UNDEFINED:
        return MPI_UNDEFINED;
    case MPI_COMM_TYPE_SHARED:
        return color_of_node();
    case MPI_COMM_TYPE_HW_UNGUIDED:
        return parent.nodes().count() > 1 ? color_of_node() : color_of_core();
    case MPI_COMM_TYPE_HW_GUIDED:
        return color_of_resource(info);
    case MPI_COMM_TYPE_RESOURCE_GUIDED: {
        const auto set = find_hint(info, "mpi_pset_name");
        return set ? color_of_process_set(*set, parent) : color_of_resource(info);
    }
    default:
        fail(MPI_ERR_ARG, "split_type, %d, is neither MPI_UNDEFINED nor an MPI_COMM_TYPE_",
             split_type);
    }
}

void MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
    Communicator& parent = communicator_of(comm);
    MPI_Comm& out = REQUIRED(newcomm);
    check_info(info);
    auto part = comm_split(parent, instance().context_ids, color_of(split_type, info, parent), key);
    if (part && split_type == MPI_COMM_TYPE_HW_UNGUIDED) {
        if (part->size() == parent.size()) {
            part = nullptr;
        } else if (info != MPI_INFO_NULL) {
            set_hint(info, resource_key,
                     parent.nodes().count() > 1 ? node_resource : core_resource);
        }
    }
    out = instance().publish(part, parent);
}

void MPI_Get_hw_resource_info(MPI_Info* hw_info) {
    REQUIRED(hw_info) =
        publish(Hints{{node_resource, "true"},
                      {core_resource, color_of_core() != MPI_UNDEFINED ? "true" : "false"}});
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/hardware.inc"
