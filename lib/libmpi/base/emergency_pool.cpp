#include "libmpi/base/emergency_pool.h"

#include "libmpi/base/error.h"

namespace barempi::mpi {

void* EmergencyPool::do_allocate(size_t size, size_t /*alignment*/) noexcept {
    void* memory = ::operator new(size, std::nothrow);
    memory = memory ? memory : arena.take(size);
    if (!memory) {
        abort_job(MPI_ERR_NO_MEM, "there is no memory left to keep track of what is under way");
    }
    return memory;
}

void EmergencyPool::do_deallocate(void* memory, size_t size, size_t /*alignment*/) {
    arena.holds(memory) ? arena.give_back(memory, size) : ::operator delete(memory);
}

} // namespace barempi::mpi
