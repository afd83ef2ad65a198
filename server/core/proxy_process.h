// The proxy as the core server sees it: a process to start, and to watch for signs of life.
#pragma once

#include "libbase/text.h"
#include "libcore/archive.h"
#include "libsys/kernel.h"
#include "server/core/loader.h"

namespace barempi::core {

/// The kernel answers the end of this process with a panic, and so with a reboot.
template <typename... Parts> [[noreturn]] void die(const Parts&... parts) {
    sys::kernel::log(Text("core: ", parts..., "\n").view());
    sys::kernel::exit(sys::Cause::exited, 1);
}

Image image_from(const Archive& archive, std::string_view name, Range allowed);

class ProxyProcess {
  public:
    ProxyProcess(const Archive& archive, const Image& liblinux);

    /// Ends the old process, if there is one, and starts another on a cleared CoreLink.
    sys::SpaceId restart();
    /// It has set up its card, and gone round its loop.
    bool is_up() const;

    // Each of these logs what it has found. A proxy that was never up is not worth a second try.
    bool has_died() const;
    bool has_stalled();
    /// When to ask that again.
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
