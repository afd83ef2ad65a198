#include "libmpi/base/attachment.h"

#include "libchannel/native.h"
#include "libmpi/base/native_crash.h"
#include "libplatform/platform.h"

#include <cstdlib>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace barempi::mpi {
namespace {

using channel::NativeSlave;
using channel::Outbox;

[[noreturn]] void give_up(const char* reason) {
    std::fprintf(stderr, "BareMPI: %s\n", reason);
    _exit(1);
}

/// A descriptor of -1 gives private memory.
template <typename T>
T* map(int descriptor, size_t size = sizeof(T), size_t offset = 0,
       int access = PROT_READ | PROT_WRITE) {
    const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void* memory = mmap(nullptr, size, access, flags, descriptor, static_cast<off_t>(offset));
    if (memory == MAP_FAILED) {
        give_up("cannot map the job's shared memory; a wrapper may have closed its descriptors");
    }
    return static_cast<T*>(memory);
}

/// On Linux standard output is a pipe, which the C library would not flush before a crash.
[[gnu::constructor]] void flush_each_line() {
    if (std::getenv(NativeSlave::variable)) {
        std::setvbuf(stdout, nullptr, _IOLBF, 0);
    }
}

/// Under another MPI's launcher, each process would quietly be a world of one. Ours sets the same
/// variables, and a child of one of its ranks is meant to be such a world.
void refuse_foreign_launcher() {
    const char* ours = std::getenv("BAREMPI_SIZE");
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        if (const char* size = std::getenv(name); size && std::strtol(size, nullptr, 10) > 1 &&
                                                  !(ours && std::string_view(ours) == size)) {
            std::fprintf(stderr,
                         "BareMPI: this program was started by another launcher (%s is %s); start "
                         "it with BareMPI's mpirun, or rebuild it with that launcher's mpicc\n",
                         name, size);
            _exit(1);
        }
    }
}

} // namespace

const Attachment& Attachment::get() {
    static const Attachment attachment;
    return attachment;
}

Attachment::Attachment() {
    if (getauxval(sys::auxiliary::channel_block) != 0) {
        attach_on_node();
    } else if (const char* variable = std::getenv(NativeSlave::variable)) {
        attach_on_linux(variable);
    } else {
        attach_alone();
    }
}

void Attachment::check_version() const {
    if (facts().version != channel::layout_version) {
        give_up("this program is linked with another release than the node's; relink it with the "
                "mpicc of the node's release, or update the node");
    }
}

void Attachment::fill_info(uint32_t rank, uint32_t world_size) {
    info_ = {.world_size = world_size,
             .world = facts().world,
             .node = facts().node,
             .node_of_rank = std::span(facts().node_of_rank).first(world_size),
             .node_name = field_text(facts().node_name),
             .is_classic = facts().classic != 0};
    info_.id = info_.id_of_world_rank(rank);
}

void Attachment::attach_on_node() {
    block_ = pointer_to<channel::Block>(getauxval(sys::auxiliary::channel_block));
    check_version();
    const uint64_t rank_and_count = getauxval(sys::auxiliary::rank_and_count);
    fill_info(rank_and_count >> 32, static_cast<uint32_t>(rank_and_count));
    doorbells_ = pointer_to<channel::DoorbellPage>(facts().doorbell_page);
    own_outbox_ = pointer_to<Outbox>(sys::layout::outbox);
    first_outbox_ = sys::layout::alias(0) + sys::layout::outbox;
    outbox_stride_ = sys::layout::process_size;
}

void Attachment::attach_on_linux(const char* variable) {
    const auto slave = NativeSlave::from_text(variable);
    if (!slave) {
        give_up("BAREMPI_SLAVE is not as this release's mpirun sets it; relink the program");
    }
    block_ = map<channel::Block>(slave->block);
    check_version();
    fill_info(slave->rank, slave->count);
    doorbells_ = map<channel::DoorbellPage>(slave->doorbells);
    outbox_stride_ = Outbox::full_size();
    own_outbox_ = map<Outbox>(slave->outboxes, outbox_stride_, facts().slot * outbox_stride_);
    first_outbox_ =
        address_of(map<Outbox>(slave->outboxes, NativeSlave::outboxes_size, 0, PROT_READ));
    proxy_event_ = slave->proxy_event;

    on_exit([](int status, void* state) { static_cast<channel::RankState*>(state)->code = status; },
            &block_->state);
    // Where Yama restricts tracing, this lets the proxy's other children read our messages.
    prctl(PR_SET_PTRACER, slave->proxy_process);
    // A program that this one starts is not this rank.
    unsetenv(NativeSlave::variable);
    for (int descriptor : {slave->block, slave->doorbells, slave->outboxes}) {
        close(descriptor);
    }
    fcntl(proxy_event_, F_SETFD, FD_CLOEXEC);
    hold_on_crash();
}

void Attachment::attach_alone() {
    refuse_foreign_launcher();
    block_ = map<channel::Block>(-1);
    doorbells_ = map<channel::DoorbellPage>(-1);
    own_outbox_ = map<Outbox>(-1, Outbox::ring_offset(1));
    channel::RankFacts& facts = block_->facts;
    facts.peer_ring_size = Outbox::largest_ring;
    facts.world = {};
    gethostname(facts.node_name.data(), facts.node_name.size() - 1);
    fill_info(0, 1);
    info_.is_alone = true;
}

void Attachment::begin_mpi() const {
    if (block_->state.has_begun_mpi.exchange(true)) {
        give_up("another process of this rank has initialized MPI already, and only one can; give "
                "each program an mpirun of its own");
    }
    sys::begin_mpi();
}

const Outbox& Attachment::outbox(unsigned slot) const {
    return slot == facts().slot ? *own_outbox_
                                : *pointer_to<Outbox>(first_outbox_ + slot * outbox_stride_);
}

void Attachment::wake_proxy(Nanoseconds delay) const {
    if (proxy_event_ >= 0) {
        eventfd_write(proxy_event_, 1);
    } else {
        sys::wake(doorbells_->proxy.word(), delay);
    }
}

} // namespace barempi::mpi
