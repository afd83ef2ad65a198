// Runs the FileServer on a thread of its own, so that a slow disk never delays a heartbeat.
#pragma once

#include "host/mpirun/services/file_server.h"
#include "libposix/worker.h"

#include <set>

namespace barempi::host {

class FileService {
  public:
    struct Reply {
        uint32_t process, caller;
        FileServer::Reply content;
    };

    struct Frame {
        size_t node;
        SharedBytes data;
    };

    struct News {
        std::vector<Reply> replies;
        std::vector<Frame> frames;
        Words complaints; ///< Each is reported once in a job.
    };

    /// Ranks may change `folders`. The thread begins by removing the private /tmp folders that
    /// killed jobs have left.
    FileService(const Words& folders, const Software& software);

    /// An empty `directory` is mpirun's own.
    void serve(const wire::HostCall& call, const std::string& directory, const Board* board);
    /// Compresses a cached file for a node that lacks it.
    void fetch(size_t node, int32_t number);
    void forbid_read_ahead();
    void forget(uint32_t process);
    /// Waits for the requests so far, and calls `Shares::find_in_tmp`.
    std::string find_in_tmp(const std::string& seen);
    /// Waits for the requests that are left, and calls `Shares::discard_tmp`. Call it once the job
    /// is over.
    std::vector<std::string> discard_tmp();
    /// Call it only after `discard_tmp`, when the thread is idle.
    std::optional<std::string> share_hint() const { return shares_.hint().text(); }

    /// Readable when there is news.
    int descriptor() const { return worker_.descriptor(); }
    News take_news();

  private:
    Shares shares_;
    FileServer server_{shares_};
    std::set<std::string> complaints_;
    bool has_served_ = false;
    std::mutex mutex_;
    News news_;
    // It is declared last, so that its thread stops before the rest is destroyed.
    posix::Worker worker_;
};

} // namespace barempi::host
