// The CoreClient: how the proxy gets shared memory, and starts and ends processes on cores. On a
// node the core server does the work; with --native, Linux; in tests, a simulation.
//
// No call takes long. A node clears memory when it is taken, so large memory is taken a slice at a
// time, and given back in the background. Linux does that by itself, and needs only the defaults.
#pragma once

#include "libbase/result.h"
#include "libcore/requests.h"
#include "libcore/thread_view.h"

#include <memory>
#include <string>
#include <vector>

namespace barempi::core {

class CoreClient;

/// Zeroed memory that can be lent to processes. Destroy those that were loaded with it first.
class SharedMemory {
  public:
    SharedMemory(CoreClient& owner, MutableBytes bytes, uint64_t physical)
        : memory_(bytes.data(), Release{&owner, bytes.size()}), physical_(physical) {}

    MutableBytes bytes() const { return {memory_.get(), memory_.get_deleter().size}; }
    Range range() const {
        return {address_of(memory_.get()), address_of(memory_.get()) + bytes().size()};
    }
    /// The pages of the slice that begins at `offset`.
    Range slice_at(size_t offset) const {
        const uint64_t begin = range().begin + offset;
        return {begin, std::min(begin + slice_size, align_up(range().end, sys::page_size))};
    }
    template <typename T> T& as() const { return *reinterpret_cast<T*>(memory_.get()); }

    /// Where it starts, if all of it is physically contiguous; otherwise 0.
    uint64_t physical() const { return physical_; }

  private:
    struct Release {
        CoreClient* owner;
        size_t size;
        void operator()(std::byte* memory) const;
    };

    std::unique_ptr<std::byte, Release> memory_;
    uint64_t physical_;
};

struct Resources {
    uint32_t cores;
    uint64_t total_memory;
    uint64_t free_memory;

    /// The kernel keeps the rest for the servers.
    uint64_t free_for_ranks() const {
        return free_memory - std::min({free_memory, sys::server_reserve, total_memory / 8});
    }
};

struct Launch {
    unsigned slot;
    channel::Cores cores;
    Bytes image;           ///< In a SharedMemory; on Linux, empty.
    std::string host_path; ///< On Linux only.
    std::string directory; ///< Likewise.
    std::vector<std::string> arguments;
    std::vector<std::string> environment;
    uint64_t stack_size;
    const SharedMemory& block;
    const SharedMemory& board;
};

struct ProcessEnding {
    unsigned slot;
    sys::Ending ending;
};

enum class Progress : uint8_t { finished, unfinished, no_memory };

class CoreClient {
  public:
    CoreClient() = default;
    CoreClient(const CoreClient&) = delete;
    CoreClient& operator=(const CoreClient&) = delete;
    virtual ~CoreClient() = default;

    virtual Resources resources() = 0;
    /// For what is no larger than a slice.
    virtual std::optional<SharedMemory> allocate(size_t size, sys::Placement placement) = 0;
    /// For any size. Each slice of it can be used once it is committed.
    virtual std::optional<SharedMemory> reserve(size_t size) {
        return allocate(size, sys::Placement::anywhere);
    }
    /// Returns false if there is too little memory.
    virtual bool commit(Range /*slice*/) { return true; }
    /// Some of what was stopped, destroyed or released has yet to go, and its memory is not free.
    /// `load` would wait for that, and so would any call that finds too little memory.
    virtual bool is_freeing() const { return false; }

    /// The least memory that one more process of a program takes.
    virtual uint64_t footprint(Bytes /*image*/, uint64_t /*stack_size*/) { return 0; }
    /// Makes a process, which is to be populated, and runs from `start` on.
    virtual Failure load(const Launch& launch) = 0;
    /// Gives a process the next slice of its static data and its stack.
    virtual Progress populate(unsigned /*slot*/) { return Progress::finished; }
    /// Lets a process write a slice of shared memory, at the same address, for as long as that
    /// exists. Processes on Linux do not need this: they share memory by themselves.
    virtual bool lend(unsigned /*slot*/, Range /*slice*/) { return false; }
    virtual void start(unsigned slot) = 0;
    virtual void stop(unsigned slot) = 0;
    /// A process that has ended keeps its memory until this, for its peers to read.
    virtual void destroy(unsigned slot) = 0;
    /// Reports each ending once. It is cheap when there is none.
    virtual std::optional<ProcessEnding> next_ending() = 0;

    /// Nothing unless every thread of every process waits without a deadline. Then, a number that
    /// stays the same for as long as none of them runs.
    virtual std::optional<uint64_t> rest() = 0;
    /// The threads of a process. Of one that has ended, the one that ended it, if that is known.
    virtual std::vector<ThreadView> inspect(unsigned slot) = 0;

    /// Wakes the threads that sleep on a word of shared memory.
    virtual void wake(const std::atomic<uint32_t>& word) = 0;

  private:
    friend SharedMemory;
    virtual void release(MutableBytes memory) = 0;
};

inline void SharedMemory::Release::operator()(std::byte* memory) const {
    owner->release({memory, size});
}

} // namespace barempi::core
