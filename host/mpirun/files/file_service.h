// Runs the FileServer on a thread of its own, so that a slow disk never delays a heartbeat.
#pragma once

#include "host/mpirun/files/file_server.h"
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
        std::optional<std::string> first_refusal; ///< A path. It comes once in a job.
    };

    /// The folders that ranks may reach. Its thread first removes the /tmp of jobs that were
    /// killed.
    explicit FileService(const std::vector<std::string>& folders);

    /// An empty `directory` is mpirun's own.
    void serve(uint32_t process, uint32_t caller, const std::string& directory, Bytes request);
    void forget(uint32_t process);
    /// Once the job is over: waits for the requests that are left, and does `Shares::discard_tmp`.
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
    posix::Worker worker_; // Last, so that it stops first.
};

} // namespace barempi::host
