// The network card that the node uses, and the watch over its link and its interrupt.
#pragma once

#include "libnic/nic.h"

namespace barempi::proxy {

class Card {
  public:
    using Log = void (*)(std::string_view);

    /// Of several cards, it waits for the first that has a link, and stops the others.
    Card(nic::DeviceAccess& access, Log log);

    nic::Nic& operator*() const { return *nic_; }
    nic::Nic* operator->() const { return nic_.get(); }
    uint32_t megabits() const { return link_ ? link_->megabits : 0; }

    void note_traffic(Nanoseconds now) { last_traffic_ = now; }
    /// Checks the link if that is due, and tells of a change. Returns when the proxy must look
    /// again.
    Nanoseconds poll(Nanoseconds now);

  private:
    std::unique_ptr<nic::Nic> nic_;
    Log log_;
    std::optional<nic::LinkState> link_;
    Nanoseconds next_check_ = 0;
    Nanoseconds last_traffic_ = 0;
};

} // namespace barempi::proxy
