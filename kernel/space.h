// An address space and the threads in it: the kernel's half of a process.
#pragma once

#include "kernel/core.h"
#include "kernel/memory.h"
#include "kernel/page_table.h"

namespace barempi::kernel {

using Pages = PageTable<arch::PageEntry, Memory>;

class Space {
  public:
    /// Its threads have this priority, and may run on these cores.
    struct Rights {
        sys::Priority priority;
        CoreMask cores;
    };

    static Result<sys::SpaceId, Error> create(Rights rights);
    static Space* find(sys::SpaceId id);
    /// Frees everything that a space owns. Aliases of it vanish.
    static void destroy(sys::SpaceId id);

    Space(Rights rights, Physical root, Physical process)
        : rights_(rights), pages_(root, process) {}

    Pages& pages() { return pages_; }
    const Rights& rights() const { return rights_; }
    const sys::Ending& ending() const { return ending_; }
    /// The first space is the core server's, which alone has power over others.
    bool is_first() const { return this == find(sys::SpaceId{0}); }

    /// Where its memory should be: near this core if it is running here, and else near its last
    /// one.
    NumaNode home() const;

    /// Puts this space into an alias slot. All spaces in slots can read each other through aliases.
    /// The space that was there leaves. See also sys::overseer_slot.
    Error take_slot(uint64_t slot);

    /// `creator` is the priority of whoever asks, so a server can always start what it has loaded.
    Error start_thread(Core& core, UserAddress entry, UserAddress stack, uint64_t argument,
                       sys::Priority creator = sys::Priority::server);
    /// Ends a thread, and with the last thread the process.
    void end_thread(Thread& thread);
    /// The oldest thread has the alarm, and hands it on when it ends.
    void set_alarm(Nanoseconds time);
    /// Ends every thread. Only the first ending counts.
    void stop(const sys::Ending& ending, const Thread* culprit = nullptr);
    /// Returns a thread's registers, as sys::ThreadSample describes them. The thread stays halted
    /// until the caller releases the kernel lock.
    std::optional<sys::Registers> halt_thread(uint64_t index) const;

    /// Makes every core forget its stale translations of this space. This TLB shootdown waits for
    /// the cores that are busy, which takes milliseconds if one is virtual and not running.
    void flush_translations(Stale stale);

    /// Deals with an access that has found no page. It gives `no_memory` while the servers may yet
    /// free some for a promised page, and then `timed_out`.
    Error touch(UserAddress address);

    // User memory is reached through the page tables, so the kernel itself never faults.
    std::optional<Physical> resolve(UserAddress address, Access access) const;
    [[nodiscard]] bool read(UserAddress address, MutableBytes out) const;
    [[nodiscard]] bool write(UserAddress address, Bytes bytes) const;

    UserAddress linux_handler;
    UserAddress trap_handler;
    sys::Faults trapped_faults = sys::Faults::none;
    Nanoseconds cpu_time = 0;
    Nanoseconds cpu_alarm = never;

  private:
    void leave_slot();
    Error oversee();
    bool is_written_by(const Core& core) const;
    bool is_seen_by(const Core& core) const;
    CoreMask viewers() const;

    Rights rights_;
    Pages pages_;
    std::optional<unsigned> slot_;
    List<Thread, &Thread::sibling> threads_;
    sys::Ending ending_;
    std::optional<sys::Registers> last_registers_;
    Nanoseconds starves_at_ = never;
};

} // namespace barempi::kernel
