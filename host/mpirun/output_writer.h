// Writes standard output and error on a thread of its own, so that a reader who takes their time
// never delays a heartbeat.
#pragma once

#include "libposix/descriptor.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace barempi::host {

class OutputWriter {
  public:
    OutputWriter();
    ~OutputWriter();

    void write(int descriptor, std::string_view text);
    size_t backlog() const;
    /// The `errno` of the first write that failed, or 0. That stream's output is dropped from then
    /// on.
    int error() const;

    /// Readable when the backlog has shrunk or a write has failed. `take_news` resets it.
    int news() const { return news_.get(); }
    void take_news();

  private:
    struct Piece {
        int descriptor;
        std::string text;
    };

    void run();

    posix::Descriptor news_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Piece> queue_;
    size_t backlog_ = 0;
    int error_ = 0;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace barempi::host
