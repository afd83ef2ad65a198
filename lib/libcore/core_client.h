// The CoreClient: how the proxy gets shared memory, and starts and ends processes on cores. On a
// node the core server does the work; with --native, Linux; in tests, a simulation.
//
// No call takes long. A node clears memory when it is taken, so large memory is taken a slice at a
// time, and given back in the background. Linux does that by itself, and needs only the defaults.
#pragma once

#include "libbase/result.h"
#include "libcore/requests.h"
#include "libformats/thread_view.h"

#include <memory>
#include <string>
#include <vector>

namespace barempi::core {

class CoreClient;

/// Zeroed memory that can be lent to processes. The processes that were loaded with it must be
/// destroyed before it is.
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

    /// The physical address of its start, if all of it is physically contiguous, and otherwise 0.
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
    uint32_t whole_cores = cores; ///< As in sys::NodeInfo.
    uint32_t numa_nodes = 1;

    /// The free memory, less the reserve that the kernel keeps for the servers.
    uint64_t free_for_ranks() const {
        return free_memory - std::min({free_memory, sys::server_reserve, total_memory / 8});
    }
};

struct Launch {
    unsigned slot;
    channel::Cores cores;
    Bytes image;           ///< The ELF file, in a SharedMemory. On Linux it is empty.
    std::string host_path; ///< The program's file, which only Linux uses.
    std::string directory; ///< The working directory, which only Linux uses.
    std::vector<std::string> arguments;
    std::vector<std::string> environment;
    uint64_t stack_size;
    const SharedMemory& block;
    const SharedMemory& doorbells;
    bool has_input = false; ///< It gets the job's standard input, which only Linux needs to know.
    bool overcommits = false;
};

/// The program of a rank's `execve`.
struct Exec {
    Bytes image;
    Bytes strings; ///< The arguments, then the environment, each ended by NUL.
    uint32_t argument_count;
    uint64_t stack_size;
    bool overcommits;
};

struct ProcessEnding {
    unsigned slot;
    sys::Ending ending; ///< Unless its cause is `left`, all of the rank has ended.
    uint32_t space = 0;
};

enum class Progress : uint8_t { finished, unfinished, no_memory };

class CoreClient {
  public:
    CoreClient() = default;
    CoreClient(const CoreClient&) = delete;
    CoreClient& operator=(const CoreClient&) = delete;
    virtual ~CoreClient() = default;

    virtual Resources resources() = 0;
    /// Allocates shared memory of at most `slice_size` bytes.
    virtual std::optional<SharedMemory> allocate(size_t size, sys::Placement placement) = 0;
    /// Reserves addresses for shared memory of any size. Each slice of it can be used once `commit`
    /// has given it memory.
    virtual std::optional<SharedMemory> reserve(size_t size) {
        return allocate(size, sys::Placement::anywhere);
    }
    /// Returns false if there is too little memory.
    virtual bool commit(Range /*slice*/) { return true; }
    /// Whether requests to stop, destroy or release are still queued, so that their memory is not
    /// yet free. `load` would wait for them, and so would any call that finds too little memory.
    virtual bool is_freeing() const { return false; }

    /// The least memory that one more process of a program takes.
    virtual uint64_t footprint(Bytes /*image*/, uint64_t /*stack_size*/) { return 0; }
    /// Creates a process. `populate` must then give it its memory, and `start` makes it run.
    virtual Failure load(const Launch& launch) = 0;
    /// Gives a process the next slice of its static data and its stack.
    virtual Progress populate(unsigned /*slot*/) { return Progress::finished; }
    /// Lets a process write a slice of shared memory, at the same address, for as long as that
    /// exists. Processes on Linux do not need this: they share memory by themselves.
    virtual bool lend(unsigned /*slot*/, Range /*slice*/) { return false; }
    /// Lets a process read, or run, a slice of shared memory at another address, where it has no
    /// pages. The process must be destroyed before the memory is.
    virtual bool lend_file(RankSpace /*space*/, Range /*slice*/, uint64_t /*address*/,
                           sys::Access /*access*/) {
        return false;
    }
    virtual void start(unsigned slot) = 0;
    virtual void stop(unsigned slot) = 0;
    /// Frees a process. One that has ended keeps its memory until then, so that its peers can still
    /// read it.
    virtual void destroy(unsigned slot) = 0;

    // A rank's further address spaces. On Linux a rank makes its own.
    virtual Failure fork(RankSpace /*child*/, uint32_t /*parent*/, const ForkRequest& /*request*/) {
        return Failure::invalid;
    }
    virtual Failure exec(RankSpace /*child*/, uint32_t /*parent*/, const Exec& /*program*/) {
        return Failure::invalid;
    }
    virtual Progress populate_child(RankSpace /*child*/) { return Progress::no_memory; }
    virtual void start_child(RankSpace /*child*/) {}
    virtual void destroy_space(RankSpace /*space*/) {}
    /// Makes this the one of its rank's spaces that the other ranks read.
    virtual void join(RankSpace /*space*/) {}

    /// Whether a process of the rank handles a signal, or waits for it.
    virtual bool catches(unsigned /*slot*/, const channel::RankState& /*state*/, int /*signal*/) {
        return false;
    }
    /// Sends a signal to the rank's processes, except those that have children and do not catch it.
    virtual void signal(unsigned /*slot*/, channel::RankState& /*state*/, int /*signal*/) {}
    /// Makes the threads of a rank look at its state.
    virtual void alert(const channel::RankState& /*state*/) {}

    /// Reports each ending once. It is cheap when there is none.
    virtual std::optional<ProcessEnding> next_ending() = 0;

    /// Returns nothing unless the processes are quiescent, which means that every thread waits
    /// without a deadline. If they are, it returns a number that stays the same for as long as none
    /// of them runs.
    virtual std::optional<uint64_t> quiescent_epoch() = 0;
    /// Returns the threads of a process. If the process has ended, it returns only the thread that
    /// ended it, if that is known. `libraries` is the code that `lend_file` has given it, in order.
    virtual std::vector<formats::ThreadView>
    inspect(RankSpace space, std::span<const formats::CodeMapping> libraries) = 0;

    /// Whether the two calls below reach the memory of ranks. On Linux they do not.
    virtual bool reaches_ranks() const { return false; }
    /// These return false if the rank itself could not read, or write, all of those addresses.
    virtual bool read(unsigned /*slot*/, uint64_t /*address*/, MutableBytes /*out*/) {
        return false;
    }
    virtual bool write(unsigned /*slot*/, uint64_t /*address*/, Bytes /*data*/) { return false; }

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
