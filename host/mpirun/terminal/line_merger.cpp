#include "host/mpirun/terminal/line_merger.h"

#include <cassert>

namespace barempi::host {

void LineMerger::add(uint32_t rank, bool is_error, std::string_view text, Nanoseconds now) {
    if (queue_.empty() && (!open_ || open_->rank == rank)) {
        write(rank, is_error, text);
        return;
    }
    if (open_ && open_->rank == rank) { // It may finish its line; then the others have their turn.
        const size_t end = text.find('\n');
        const size_t size = end == std::string_view::npos ? text.size() : end + 1;
        write(rank, is_error, text.substr(0, size));
        text.remove_prefix(size);
    }
    hold(rank, is_error, text, now);
    release(now);
}

void LineMerger::hold(uint32_t rank, bool is_error, std::string_view text, Nanoseconds now) {
    if (text.empty()) {
        return;
    }
    if (queue_.empty()) {
        deadline_ = now + patience_;
    }
    std::deque<Piece>& pieces = held_[rank].pieces;
    if (pieces.empty()) {
        queue_.push_back(rank);
    }
    if (pieces.empty() || pieces.back().is_error != is_error) {
        pieces.push_back({is_error, {}});
    }
    pieces.back().text += text;
    held_size_ += text.size();
}

void LineMerger::end(uint32_t rank, Nanoseconds now) {
    if (auto found = held_.find(rank); found != held_.end()) {
        found->second.has_ended = true;
    } else if (open_ && open_->rank == rank) {
        open_->is_abandoned = true;
    }
    release(now);
}

Nanoseconds LineMerger::step(Nanoseconds now) {
    release(now);
    return queue_.empty() ? never : deadline_;
}

void LineMerger::flush() {
    while (!queue_.empty()) {
        release(deadline_);
    }
}

void LineMerger::release(Nanoseconds now) {
    while (!queue_.empty() &&
           (!open_ || open_->is_abandoned || now >= deadline_ || held_size_ > most_held)) {
        if (open_) {
            write(open_->rank, open_->is_error, "\n");
        }
        const auto next = held_.extract(queue_.front());
        assert(!next.empty());
        queue_.pop_front();
        for (const Piece& piece : next.mapped().pieces) {
            write(next.key(), piece.is_error, piece.text);
            held_size_ -= piece.text.size();
        }
        if (open_) {
            open_->is_abandoned = next.mapped().has_ended;
        }
        deadline_ = now + patience_;
    }
}

void LineMerger::write(uint32_t rank, bool is_error, std::string_view text) {
    const bool tagged = tag_ && rank != ourselves;
    while (!text.empty()) {
        const size_t end = tagged ? text.find('\n') : std::string_view::npos;
        const std::string_view part = text.substr(0, end == std::string_view::npos ? end : end + 1);
        if (tagged && !open_) {
            write_(is_error, tag_(rank, is_error));
        }
        write_(is_error, part);
        open_ = part.back() == '\n' ? std::nullopt : std::optional(OpenLine{rank, is_error});
        text.remove_prefix(part.size());
    }
}

} // namespace barempi::host
