// Turns an ELF file into a process that is ready to start.
#pragma once

#include "libcore/elf.h"
#include "libcore/requests.h"

namespace barempi::core {

/// An ELF file that starts on a page of this server's memory.
struct Image {
    Bytes file;
    ElfProgram program;

    static Result<Image, Failure> parse(Bytes file, Range allowed);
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
};

/// Owns an address space.
class Process {
  public:
    static Result<Process, Failure> load(const ProcessPlan& plan);

    Process(Process&& other) noexcept;
    Process& operator=(Process&&) = delete;
    ~Process();

    sys::SpaceId space() const { return *space_; }
    /// If even that fails, the process ends as killed.
    void start() const;
    void kill() const;
    sys::Ending ending() const;
    /// Returns false if it has no such thread.
    bool inspect(unsigned thread, InspectedThread& out) const;
    /// Where its first thread is.
    uint64_t instruction() const;

  private:
    explicit Process(sys::SpaceId space) : space_(space) {}
    Failure build_stack(const ProcessPlan& plan);

    std::optional<sys::SpaceId> space_;
    sys::CoreId core_{};
    uint64_t entry_ = 0;
    uint64_t stack_pointer_ = 0;
    Range code_;
};

} // namespace barempi::core
