// Puts a jumbo frame together from the receive buffers that a card has spread it over. Those mostly
// follow each other in memory, and then it copies nothing.
#pragma once

#include "libnic/nic.h"

#include <vector>

namespace barempi::nic {

class FrameJoiner {
  public:
    void add(Bytes part) {
        if (frame_.empty()) {
            frame_ = part;
        } else if (frame_.size() + part.size() > spare_.size()) {
            is_spoilt_ = true;
        } else if (frame_.data() + frame_.size() == part.data()) {
            frame_ = {frame_.data(), frame_.size() + part.size()};
        } else {
            if (frame_.data() != spare_.data()) {
                put(spare_, frame_);
            }
            put(std::span(spare_).subspan(frame_.size()), part);
            frame_ = std::span(spare_).first(frame_.size() + part.size());
        }
    }
    void spoil() { is_spoilt_ = true; }

    /// Ends the frame, and returns it unless it is spoilt or too long.
    Bytes take() {
        const Bytes frame = std::exchange(frame_, {});
        return std::exchange(is_spoilt_, false) ? Bytes{} : frame;
    }

  private:
    Bytes frame_;
    bool is_spoilt_ = false;
    std::vector<std::byte> spare_ = std::vector<std::byte>(Nic::jumbo_frame_size + cache_line);
};

} // namespace barempi::nic
