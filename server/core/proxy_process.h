// The proxy as the core server sees it: a process to start, and to watch for signs of life.
#pragma once

#include "libimage/archive.h"
#include "server/core/die.h"
#include "server/core/loader.h"

namespace barempi::core {

Image image_from(const image::Archive& archive, std::string_view name, Range allowed);

class ProxyProcess {
  public:
    ProxyProcess(const image::Archive& archive, const Image& liblinux);

    /// Ends the old process, if there is one, and starts another on a cleared CoreLink.
    sys::SpaceId restart();
    /// Whether the proxy has set up its network card, and has gone round its loop at least once.
    bool is_up() const;

    // These two log what they have found. If a proxy dies before it was ever up, a second try would
    // fail too, so the core server gives up.
    bool has_died() const;
    bool has_stalled();
    /// When `has_stalled` should next be called.
    Nanoseconds next_check() const { return next_check_; }

  private:
    Image image_;
    const Image& liblinux_;
    std::optional<Process> process_;
    Nanoseconds next_check_ = 0;
    uint32_t laps_seen_ = 0;
    unsigned checks_failed_ = 0;
};

} // namespace barempi::core
