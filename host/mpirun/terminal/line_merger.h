// Merges the ranks' output for one destination, so that no line has bytes of two ranks.
//
// The start of a line goes out at once, since it may be a prompt. The other ranks' output then
// waits until that line ends. If that takes too long, or too much is waiting, a newline is
// inserted. So the output of a single rank always passes unchanged.
#pragma once

#include "libbase/time.h"

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace barempi::host {

class LineMerger {
  public:
    static constexpr size_t most_held = 8 << 20;
    /// The source of mpirun's own lines, which are never tagged.
    static constexpr uint32_t ourselves = UINT32_MAX;

    using Write = std::function<void(bool is_error, std::string_view text)>;
    /// Returns what a line starts with.
    using Tag = std::function<std::string(uint32_t rank, bool is_error)>;

    /// `tag` may be empty.
    LineMerger(Write write, Tag tag, Nanoseconds patience)
        : write_(std::move(write)), tag_(std::move(tag)), patience_(patience) {}

    void add(uint32_t rank, bool is_error, std::string_view text, Nanoseconds now);
    /// Notes that a rank has ended, so that others need not wait for it to finish its line.
    void end(uint32_t rank, Nanoseconds now);
    /// Returns when to call again.
    Nanoseconds step(Nanoseconds now);
    /// Writes all the output that is being held back.
    void flush();

  private:
    struct Piece {
        bool is_error;
        std::string text;
    };

    struct Held {
        std::deque<Piece> pieces;
        bool has_ended = false;
    };

    struct OpenLine {
        uint32_t rank;
        bool is_error;
        bool is_abandoned = false;
    };

    void write(uint32_t rank, bool is_error, std::string_view text);
    void hold(uint32_t rank, bool is_error, std::string_view text, Nanoseconds now);
    void release(Nanoseconds now);

    Write write_;
    Tag tag_;
    Nanoseconds patience_;
    std::optional<OpenLine> open_;
    std::map<uint32_t, Held> held_;
    std::deque<uint32_t> queue_; // The ranks in `held_`, longest waiting first.
    size_t held_size_ = 0;
    Nanoseconds deadline_ = never;
};

} // namespace barempi::host
