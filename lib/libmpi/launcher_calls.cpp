#include "libmpi/launcher_calls.h"

#include "libmpi/runtime.h"

namespace barempi::mpi {

formats::launcher::Outcome ask_launcher(const formats::launcher::Call& request, int error_class) {
    if (Attachment::get().is_alone() || active_runtime->world->is_classic) {
        fail(error_class, "this works only in a job that BareMPI's mpirun has started");
    }
    const std::vector<std::byte> bytes = formats::encode(request);
    if (bytes.size() > channel::largest_host_call) {
        fail(error_class, "the commands and their arguments exceed 256 KiB");
    }
    const auto reply =
        formats::decode<formats::launcher::Reply>(active_runtime->engine.ask_launcher(bytes));
    if (!reply || std::get<0>(*reply).failed) {
        fail(error_class, "%s", reply ? std::get<0>(*reply).text.c_str() : "mpirun makes no sense");
    }
    return std::get<0>(*reply);
}

} // namespace barempi::mpi
