// A node that runs on this host: QEMU, or the proxy as a Linux process. It ends with this object,
// and with this process, however that ends.
#pragma once

#include "host/common/boot_image.h"
#include "host/common/node_output.h"
#include "host/common/qemu.h"
#include "libposix/child.h"
#include "libposix/udp_socket.h"

namespace barempi::host {

class LocalNode {
  public:
    enum class OnPanic { end, reboot };

    /// Starts QEMU. `listen` may have port 0, for any free one. `machine` comes from
    /// `MachineOptions::settled`.
    LocalNode(const MachineOptions& machine, BootImage image, std::string name, UdpAddress listen,
              OnPanic on_panic);
    /// Starts a native proxy. With `joins_outputs`, a rank's output and errors share a pipe, which
    /// keeps them in order.
    LocalNode(const wire::Key& key, unsigned cores, bool crowded, UdpAddress listen,
              std::string name, bool joins_outputs = posix::outputs_are_one());

    const std::string& name() const { return name_; }
    /// Returns the address at which this host reaches the node.
    UdpAddress address() const { return address_; }

    /// QEMU's socket holds 92 full datagrams, and QEMU has no option for more, but a classic client
    /// may send more than that at once. Call this once the node has answered.
    void make_room_for_bursts() const;

    /// Readable when the node has said something, or has ended.
    int console() const { return output_.descriptor(); }
    /// Returns the console's new whole lines, with QEMU's own among them.
    Words read_console() { return output_.read_lines(); }
    /// Returns why the node has stopped, once `read_console` has met its end or an error of QEMU's.
    std::optional<std::string> exit_reason() const;
    /// Reads the console. Returns why the node has stopped, or what it has said of a proxy that
    /// died or stalled.
    std::optional<std::string> read_trouble();
    /// Returns QEMU's other complaints since the last call, unless `exit_reason` will tell them.
    Words take_complaints();

  private:
    void start(posix::Command command);
    std::optional<posix::ExitStatus> await_exit(Nanoseconds patience) const;

    std::string name_;
    std::optional<posix::PortClaim> port_;
    UdpAddress address_;
    NodeOutput output_;
    std::optional<posix::Child> child_;
};

} // namespace barempi::host
