// An MPI file. Nothing is cached: a write has reached the host when it returns.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/io/view.h"
#include "libmpi/launcher/client.h"

namespace barempi::mpi::io {

/// Where a read or a write begins.
enum class Pointer { given, individual, shared, ordered };

struct Access {
    bool writes;
    Pointer pointer;
    bool is_collective;
    int64_t offset = 0; ///< If it is given.
};

class File final : public CommunicatorOwner {
  public:
    explicit File(LauncherClient& launcher) : launcher_(launcher) {}

    // These are collective, and fail on all ranks or on none.
    void open(const std::string& path, int mode);
    void close();
    void resize(int64_t size, bool only_reserves);
    void sync();
    void set_view(int64_t displacement, FunctionRef<View(int64_t displacement)> make);
    void set_atomic(bool is_atomic);
    void seek_shared(int64_t offset, int whence);

    /// Returns how many bytes of the elements have moved.
    size_t transfer(const Access& access, const Elements& elements, const Buffer& buffer);
    void seek(int64_t offset, int whence);

    int mode() const { return mode_; }
    bool is_atomic() const { return is_atomic_; }
    int64_t size() const { return host_.size(); }
    const View& view() const { return *view_; }
    int64_t position() const;
    int64_t shared_position() { return advance_shared(0); }

    /// A split collective between its two calls.
    struct Split {
        std::string_view name;
        size_t size;
    };
    std::optional<Split> split;

  private:
    void check_access(bool writes) const;
    void check_seekable() const;
    int64_t resolve(int64_t offset, int whence, FunctionRef<int64_t()> current) const;
    int64_t claim(const Access& access, int64_t count);
    int64_t advance_shared(int64_t count);
    void reset_shared(int64_t position);
    size_t move(const Access& access, Pieces pieces, MutableBytes data);

    LauncherClient& launcher_;
    HostFile host_;
    int mode_ = 0;
    std::string path_to_delete_;
    std::optional<View> view_;
    bool is_atomic_ = false;
    int64_t position_ = 0;

    // The shared pointer is `shared_base_` plus a counter in mpirun, which starts at 0 in each era.
    // A new era begins whenever all ranks set the pointer together.
    uint64_t counter_ = 0;
    uint64_t era_ = 0;
    int64_t shared_base_ = 0;
};

} // namespace barempi::mpi::io
