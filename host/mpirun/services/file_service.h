// Runs the FileServer on a thread of its own, so that a slow disk never delays a heartbeat.
#pragma once

#include "host/mpirun/services/file_server.h"
#include "libposix/worker.h"

namespace barempi::host {

class FileService {
  public:
    struct Reply {
        uint32_t process, caller;
        std::vector<std::byte> data;
    };

    struct News {
        std::vector<Reply> replies;
        /// The first path outside the shares that a rank has asked for. It is reported once in a
        /// job.
        std::optional<std::string> first_refusal;
    };

    /// Ranks may reach `folders`. The thread begins by removing the private /tmp folders that
    /// killed jobs have left.
    explicit FileService(const std::vector<std::string>& folders);

    /// An empty `directory` is mpirun's own.
    void serve(uint32_t process, uint32_t caller, const std::string& directory, Bytes request);
    void forget(uint32_t process);
    /// Waits for the requests that are left, and calls `Shares::discard_tmp`. Call it once the job
    /// is over.
    std::vector<std::string> discard_tmp();

    /// Readable when there is news.
    int descriptor() const { return worker_.descriptor(); }
    News take_news();

  private:
    Shares shares_;
    FileServer server_{shares_};
    bool has_refused_ = false;
    bool has_served_ = false;
    std::mutex mutex_;
    News news_;
    // It is declared last, so that its thread stops before the rest is destroyed.
    posix::Worker worker_;
};

} // namespace barempi::host
