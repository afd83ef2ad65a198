// Turns an ELF file into a process that is ready to start.
#pragma once

#include "libcore/requests.h"
#include "libimage/elf.h"

namespace barempi::core {

/// An ELF file that starts on a page of this server's memory.
struct Image {
    Bytes file;
    image::ElfProgram program;

    static Result<Image, Failure> parse(Bytes file, Range allowed);
    /// The least memory that a process of it takes. What processes share does not count.
    uint64_t footprint(uint64_t stack_size) const;
};

struct ProcessPlan {
    const Image& image;
    const Image& liblinux;
    sys::Priority priority;
    channel::Cores cores;
    Bytes strings;
    unsigned argument_count;
    uint64_t stack_size;
    std::span<const Loan> loans;
    bool overcommits = false;
    /// Its number within its rank. Any but the first gets its stack on the first touch, and the
    /// shared memory of its parent.
    uint32_t space = 0;
};

/// Owns an address space.
class Process {
  public:
    /// Leaves the program's segments and most of the stack to `populate`.
    static Result<Process, Failure> load(const ProcessPlan& plan);
    /// Leaves all the copying to `inherit`.
    static Result<Process, Failure> fork(const Process& parent, const ForkRequest& request);

    Process(Process&& other) noexcept;
    Process& operator=(Process&&) = delete;
    ~Process();

    sys::SpaceId space() const { return *space_; }
    /// Maps the next slice of the process, whose program is `image`. It can be tried again after
    /// a failure.
    Failure populate(const Image& image);
    /// Copies the next slice of what the process gets from its parent.
    Failure inherit(const Process& parent);
    bool has_inherited() const { return state_.to_inherit.size() == 0; }
    bool is_populated() const { return state_.populated >= state_.stack.end && has_inherited(); }
    channel::Cores cores() const { return state_.cores; }
    /// Ends the process, and frees a part of its memory. Returns whether the destructor can now
    /// free the rest in a moment.
    bool depopulate();
    /// Starts the first thread. If there is no memory for that, the process ends as killed.
    void start() const;
    void kill() const;
    sys::Ending ending() const;
    /// Returns false if it has no such thread.
    bool inspect(unsigned thread, InspectedThread& out) const;
    /// The address of the instruction at which the first thread is.
    uint64_t instruction() const;

  private:
    explicit Process(sys::SpaceId space) : space_(space) {}
    Failure build_stack(const ProcessPlan& plan);

    struct State {
        channel::Cores cores;
        bool overcommits = false;
        bool stack_is_on_touch = false;
        uint64_t entry = 0;
        uint64_t stack_pointer = 0;
        Range code;
        Range stack;              // The part of the stack that `load` leaves to `populate`.
        Range to_inherit;         // What is left for `inherit`.
        uint64_t populated = 0;   // `populate` has mapped all below this address.
        uint64_t depopulated = 0; // `depopulate` has freed all below this address.
    };

    std::optional<sys::SpaceId> space_;
    State state_;
};

} // namespace barempi::core
