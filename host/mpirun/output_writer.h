// Writes standard output and error on a thread of its own, so that a reader who takes their time
// never delays a heartbeat.
#pragma once

#include "libposix/worker.h"

#include <array>

namespace barempi::host {

class OutputWriter {
  public:
    void write(int descriptor, std::string_view text);
    size_t backlog() const;
    /// The `errno` of the first write that failed, or 0. That stream's output is dropped from then
    /// on.
    int error() const;

    /// Readable when the backlog has shrunk or a write has failed. `take_news` resets it.
    int news() const { return worker_.descriptor(); }
    void take_news() { worker_.take_news(); }

  private:
    struct Piece {
        int descriptor;
        std::string text;
    };

    void write_first();

    mutable std::mutex mutex_;
    std::deque<Piece> queue_;
    size_t backlog_ = 0;
    int error_ = 0;
    std::array<int, 3> stream_errors_{}; // The worker's own.
    posix::Worker worker_;               // Last, so that it stops first.
};

} // namespace barempi::host
