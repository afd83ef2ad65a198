#include "kernel/space.h"

#include "kernel/alert.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "kernel/wait.h"

#include <new>

namespace barempi::kernel {
namespace {

constinit std::array<Space*, sys::max_spaces> spaces{};
constinit std::array<Space*, sys::alias_slots> slots{};
constinit Space* overseer = nullptr;

/// Gives back the page that a thread or a space was built in.
template <typename Object> void dispose(Object& object) {
    object.~Object();
    Memory::free({arch::direct_map_address(&object), page_size});
}

/// Calls `copy(memory, done, size)` for each piece of a user range that lies within one page.
template <typename Copy>
bool for_each_piece(const Space& space, UserAddress address, uint64_t size, Access access,
                    Copy copy) {
    for (uint64_t done = 0; done < size;) {
        auto frame = space.resolve(address + done, access);
        if (!frame) {
            return false;
        }
        uint64_t piece = std::min(size - done, page_size - frame->value % page_size);
        copy(Memory::at(*frame), done, piece);
        done += piece;
    }
    return true;
}

void discard(Thread& thread) {
    withdraw(thread);
    stop_listening(thread);
    count_sleep(thread);
    dispose(thread);
}

sys::Registers program_registers(const Thread& thread) {
    sys::Registers registers =
        arch::registers_of(thread.is_in_liblinux() ? thread.trapped : thread.context.frame);
    registers.tls = arch::tls_of(thread.context);
    return registers;
}

} // namespace

Result<sys::SpaceId, Error> Space::create(Rights rights) {
    auto* slot = std::ranges::find(spaces, nullptr);
    if (slot == spaces.end() || node_info.free_pages.load(std::memory_order_relaxed) < 3) {
        return Error::no_memory;
    }
    const Physical home = *Memory::allocate_page();
    const Physical root = *Memory::allocate_page();
    const Physical process = *Memory::allocate_page();
    arch::add_kernel_mappings(root);
    *slot = new (Memory::at(home)) Space(rights, root, process);

    const auto id = static_cast<sys::SpaceId>(slot - spaces.begin());
    node_info.has_stopped[slot - spaces.begin()].store(false, std::memory_order_relaxed);
    const Mapping info{arch::image_address(&node_info), Access::read, Backing::borrowed};
    if ((*slot)->pages_.insert({sys::layout::node_info}, sizeof node_info, info) !=
        sizeof node_info) {
        destroy(id);
        return Error::no_memory;
    }
    return id;
}

Space* Space::find(sys::SpaceId id) {
    const auto index = static_cast<uint64_t>(id);
    return index < spaces.size() ? spaces[index] : nullptr;
}

void Space::destroy(sys::SpaceId id) {
    Space& space = *find(id);
    space.stop({.cause = sys::Cause::exited});
    const CoreMask viewers = space.viewers();
    for (Core* core : cores()) {
        if (core->loaded == &space) {
            core->loaded = nullptr;
        }
    }
    space.leave_slot();
    reload_cores(viewers);
    spaces[static_cast<uint64_t>(id)] = nullptr;
    dispose(space);
}

NumaNode Space::home() const {
    const bool runs_here = this_core().running && &this_core().running->space == this;
    return runs_here ? this_core().numa_node
                     : cores()[std::bit_width(rights_.cores) - 1]->numa_node;
}

/// The caller flushes the cores that could see this space.
void Space::leave_slot() {
    if (this == overseer) {
        overseer = nullptr;
    }
    if (!slot_) {
        return;
    }
    if (overseer) {
        overseer->pages_.remove_alias(*slot_);
    }
    slots[*slot_] = nullptr;
    for (Space* other : slots) {
        if (other) {
            other->pages_.remove_alias(*slot_);
            pages_.remove_alias(*other->slot_);
        }
    }
    slot_.reset();
}

Error Space::take_slot(uint64_t slot) {
    if (slot_ || this == overseer || slot > sys::overseer_slot) {
        return Error::invalid;
    }
    if (slot == sys::overseer_slot) {
        return oversee();
    }
    if (Space* former = slots[slot]) {
        const CoreMask viewers = former->viewers();
        former->leave_slot();
        reload_cores(viewers);
    }
    for (Space* other : slots) {
        if (other) {
            pages_.set_alias(*other->slot_, other->pages_);
            other->pages_.set_alias(slot, pages_);
        }
    }
    if (overseer) {
        overseer->pages_.set_alias(slot, pages_, Access::read_write);
    }
    slot_ = slot;
    slots[slot] = this;
    return Error::none;
}

Error Space::oversee() {
    if (overseer) {
        return Error::denied;
    }
    overseer = this;
    for (const Space* other : slots) {
        if (other) {
            pages_.set_alias(*other->slot_, other->pages_, Access::read_write);
        }
    }
    return Error::none;
}

Error Space::start_thread(Core& core, UserAddress entry, UserAddress stack, uint64_t argument,
                          sys::Priority creator) {
    if (ending_.cause != sys::Cause::running) {
        return Error::invalid;
    }
    auto home = Memory::can_spare(page_size, creator) ? Memory::allocate_page() : std::nullopt;
    if (!home) {
        return Error::no_memory;
    }
    auto* thread = new (Memory::at(*home))
        Thread{arch::Context(entry, stack, argument), *this, core, rights_.priority};
    threads_.push_back(*thread);
    count_wakeup(*thread);
    make_ready(*thread);
    return Error::none;
}

void Space::end_thread(Thread& thread) {
    if (threads_.first() == &thread && !threads_.after(thread)) {
        stop({.cause = sys::Cause::exited});
        return;
    }
    threads_.remove(thread);
    if (thread.alarm != never) {
        set_alarm(thread.alarm);
    }
    discard(thread);
}

void Space::set_alarm(Nanoseconds time) {
    kernel::set_alarm(*threads_.first(), time);
}

void Space::stop(const sys::Ending& ending, const Thread* culprit) {
    if (ending_.cause != sys::Cause::running) {
        return;
    }
    if (is_first() && !threads_.empty()) {
        panic("the core server stopped, cause ", static_cast<unsigned>(ending.cause),
              ", instruction ", Hex{ending.instruction}, ", address ", Hex{ending.address});
    }
    ending_ = ending;
    if (culprit && &culprit->space == this) {
        last_registers_ = program_registers(*culprit);
    }
    while (Thread* thread = threads_.pop_front()) {
        discard(*thread);
    }
    const auto index = std::ranges::find(spaces, this) - spaces.begin();
    node_info.has_stopped[index].store(true, std::memory_order_relaxed);
    announce(node_info.stopped_spaces);
}

std::optional<sys::Registers> Space::halt_thread(uint64_t index) const {
    const Thread* thread = threads_.find([&](const Thread&) { return index-- == 0; });
    if (!thread) {
        return index == 0 ? last_registers_ : std::nullopt;
    }
    if (thread->state == Thread::State::running) {
        reload_cores(thread->core.mask());
    }
    return program_registers(*thread);
}

bool Space::is_written_by(const Core& core) const {
    return core.loaded == this || (slot_ && overseer && core.loaded == overseer);
}

bool Space::is_seen_by(const Core& core) const {
    return is_written_by(core) || (slot_ && core.loaded && core.loaded->slot_);
}

CoreMask Space::viewers() const {
    CoreMask mask = 0;
    for (const Core* core : cores()) {
        mask |= is_seen_by(*core) ? core->mask() : 0;
    }
    return mask;
}

void Space::flush_translations(Stale stale) {
    if (stale == Stale::none) {
        return;
    }
    CoreMask at_once = 0;
    for (Core* core : cores()) {
        if (!(stale == Stale::own ? is_written_by(*core) : is_seen_by(*core))) {
            continue;
        }
        if (core->running) {
            at_once |= core->mask();
        } else if (stale == Stale::tables) {
            // Even an idle core may walk its tables speculatively. It gives them up, so that the
            // next change need not wake it.
            core->loaded = nullptr;
            at_once |= core->mask();
        } else {
            core->stale_translations = true;
        }
    }
    reload_cores(at_once);
}

Error Space::touch(UserAddress address) {
    // The proxy looks at the free memory once a second, and then gives up its cache.
    constexpr Nanoseconds patience = 2500 * millisecond;
    const auto mapping = pages_.lookup(address);
    if (!mapping || mapping->access == Access::none) {
        return Error::bad_address;
    }
    if (mapping->backing != Backing::promised) {
        return Error::none;
    }
    const uint64_t alias = address.value / sys::layout::process_size;
    Space& owner = alias == 0 ? *this : *slots[alias - 1];
    const UserAddress page{align_down(address.value % sys::layout::process_size, page_size)};
    if (Memory::can_spare(page_size, owner.rights_.priority) && owner.pages_.keep_promise(page)) {
        starves_at_ = never;
        return Error::none;
    }
    if (this == overseer) { // A server must neither wait nor end for another's lack of memory.
        return Error::bad_address;
    }
    starves_at_ = std::min(starves_at_, now() + patience);
    return now() < starves_at_ ? Error::no_memory : Error::timed_out;
}

std::optional<Physical> Space::resolve(UserAddress address, Access access) const {
    auto mapping = pages_.lookup(address);
    if (!mapping || !allows(mapping->access, access) || mapping->backing == Backing::device ||
        mapping->backing == Backing::promised) {
        return std::nullopt;
    }
    return mapping->frame;
}

bool Space::read(UserAddress address, MutableBytes out) const {
    return for_each_piece(*this, address, out.size(), Access::read,
                          [&](void* memory, uint64_t done, uint64_t size) {
                              __builtin_memcpy(out.data() + done, memory, size);
                          });
}

bool Space::write(UserAddress address, Bytes bytes) const {
    return for_each_piece(*this, address, bytes.size(), Access::read_write,
                          [&](void* memory, uint64_t done, uint64_t size) {
                              __builtin_memcpy(memory, bytes.data() + done, size);
                          });
}

} // namespace barempi::kernel
