// Writes standard output, standard error and the files of output on threads of their own, so that a
// reader who takes their time never delays a heartbeat, or another stream.
#pragma once

#include "host/mpirun/terminal/output_files.h"
#include "libposix/worker.h"

#include <array>

namespace barempi::host {

class OutputWriter {
  public:
    OutputWriter();

    void write(int descriptor, std::string_view text);
    /// Even an empty text makes the file.
    void write_file(const std::string& path, std::string_view text);
    size_t backlog() const;
    /// Returns how many bytes must go out before anything that is now written to this stream.
    size_t backlog(int descriptor) const;
    /// The `errno` of the first write that failed, or 0. That stream's output is dropped from then
    /// on.
    int error() const;
    /// The file of that write, if it was to a file.
    std::string failed_file() const;

    /// Readable when the backlog has shrunk or a write has failed. `take_news` resets it.
    int news() const { return news_.get(); }
    void take_news();

  private:
    struct Piece {
        int descriptor; // It is -1 for a file.
        std::string path;
        std::string text;
    };

    /// A queue with its writing thread. Streams that go to the same place share one, which keeps
    /// them in order.
    struct Lane {
        std::deque<Piece> queue;
        size_t backlog = 0;
        posix::Worker worker; // It is declared last, so that its thread stops first.
    };

    size_t lane_for(int descriptor) const;
    void enqueue(Lane& lane, int descriptor, const std::string& path, std::string_view text);
    int write_piece(const Piece& piece);
    void write_first(Lane& lane);

    bool is_joined_ = posix::outputs_are_one();
    posix::Descriptor news_;
    mutable std::mutex mutex_;
    int error_ = 0;
    std::string failed_file_;
    // Only the thread that writes a stream touches its entry, so these need no lock.
    std::array<int, 3> stream_errors_{};
    OutputFiles files_;
    // Output, error and files. They are declared last, so that their threads stop first.
    std::array<Lane, 3> lanes_;
};

} // namespace barempi::host
