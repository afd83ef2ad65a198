// The proxy on a node: its settings come from the boot archive, and its datagrams from our own
// driver and network stack.
#include "libcore/node_client.h"
#include "libemulator/tuning.h"
#include "libnet/stack.h"
#include "libsys/kernel.h"
#include "server/mpiproxy/maintainer.h"
#include "server/mpiproxy/node/boot_settings.h"
#include "server/mpiproxy/node/card.h"
#include "server/mpiproxy/proxy.h"

#include <malloc.h>

namespace barempi::proxy {
namespace {

namespace kernel = sys::kernel;

void log(std::string_view text) {
    kernel::log("mpiproxy: ");
    kernel::log(text);
}

void note(std::string_view text) {
    kernel::log("mpiproxy: " + std::string(text), false);
}

std::string read_log() {
    const sys::NodeInfo& info = kernel::info();
    const uint64_t end = info.log_size.load(std::memory_order_relaxed);
    std::string text;
    for (uint64_t at = end - std::min(end, info.log.size()); at < end; at++) {
        text += info.log[at % info.log.size()];
    }
    return end > text.size() ? text.substr(text.find('\n') + 1) : text;
}

BootSettings settings_for(const nic::Nic& card) {
    BootSettings settings = read_boot_settings(card.mac(), log);
    settings.proxy.card = card.model();
    settings.proxy.note = note;
    settings.proxy.read_log = read_log;
    return settings;
}

class Devices final : public nic::DeviceAccess {
  public:
    explicit Devices(core::NodeClient& core) : core_(core) {}

    volatile std::byte* map_registers(Range physical) override {
        if (volatile std::byte* registers = core_.map_device(physical)) {
            return registers;
        }
        throw std::runtime_error("cannot map the network card's registers");
    }

    nic::DmaMemory allocate_dma(size_t size) override {
        auto memory = core_.allocate(size, sys::Placement::contiguous);
        if (!memory) {
            throw std::runtime_error("too little memory to boot");
        }
        const core::SharedMemory& kept = buffers_.emplace_back(std::move(*memory));
        return {kept.bytes(), kept.physical()};
    }

  private:
    core::NodeClient& core_;
    std::vector<core::SharedMemory> buffers_;
};

class Network final : public DatagramSender, net::FrameSink {
  public:
    Network(Card& card, std::optional<net::IpSettings> address)
        : card_(card),
          stack_(*this, card->mac(), wire::default_port, address, wire::random_value<uint32_t>()) {}

    net::Stack& stack() { return stack_; }
    void send(UdpAddress to, Bytes payload) override { stack_.send(to, payload, kernel::now()); }
    size_t largest_payload() const override { return largest_payload_; }

    /// A card that stays full has no link, and then drops frames as a cut cable would.
    bool send_in_place(UdpAddress to, FunctionRef<size_t(MutableBytes)> write) override {
        constexpr Nanoseconds patience = 20 * millisecond;
        const Nanoseconds now = kernel::now();
        card_.note_traffic(now);
        const bool is_full = card_->begin_frame().empty();
        full_since_ = is_full ? std::min(full_since_, now) : never;
        if (is_full && now - full_since_ < patience) {
            return false;
        }
        return (!is_full && stack_.send_in_place(to, largest_payload_, write, now)) ||
               DatagramSender::send_in_place(to, write);
    }

  private:
    /// Waits a moment if the card's transmit queue is full, since that is cheaper than recovering
    /// from a lost frame.
    MutableBytes begin_frame() override {
        MutableBytes frame = card_->begin_frame();
        if (frame.empty() && !stuck_) {
            for (int tries = 0; frame.empty() && tries < 20; tries++) {
                card_->flush();
                kernel::wait_any({}, kernel::now() + 100 * microsecond);
                frame = card_->begin_frame();
            }
        }
        stuck_ = frame.empty();
        return frame;
    }

    void send_frame(size_t size) override { card_->send_frame(size); }

    Card& card_;
    net::Stack stack_;
    size_t largest_payload_ =
        largest_datagram + card_->largest_frame() - nic::Nic::standard_frame_size;
    Nanoseconds full_since_ = never;
    bool stuck_ = false;
};

class Server {
  public:
    [[noreturn]] void run() {
        const uint32_t cores = kernel::info().core_count;
        log(name_ + " has " + std::to_string(cores) + (cores == 1 ? " core" : " cores") +
            (settings_.address ? "\n" : ", and asks DHCP for an address\n"));
        for (;;) {
            // Acquire: pairs with the kernel's `announce`.
            const uint32_t interrupts_seen = interrupts_.load(std::memory_order_acquire);
            receive();
            core_.free_some();
            const Nanoseconds now = kernel::now();
            const Nanoseconds deadline =
                std::min({card_.poll(now), proxy_.step(now), network_.stack().poll(now),
                          maintain(now), now + core::CoreLink::longest_lap});
            card_->flush();
            core_.show_sign_of_life();
            report_address();
            proxy_.set_link_speed(card_.megabits());
            if (std::exchange(busy_, !proxy_.is_idle()) && !busy_) {
                malloc_trim(0);
            }
            if (deadline > now && !core_.is_freeing() && !should_busy_poll(now) &&
                card_->prepare_to_sleep()) {
                sleep(interrupts_seen, deadline);
            }
        }
    }

  private:
    /// Takes only a batch of frames, so that acknowledgements go out while the next batch is
    /// arriving.
    void receive() {
        constexpr int batch = 32;
        const Nanoseconds now = kernel::now();
        for (int count = 0; count < batch; count++) {
            const Bytes frame = card_->receive();
            if (frame.empty()) {
                break;
            }
            card_.note_traffic(now);
            const auto datagram = network_.stack().receive(frame, now);
            if (datagram && wire::maintenance::is_maintenance(datagram->payload)) {
                maintainer_.receive(datagram->from, datagram->payload, proxy_.is_claimed(),
                                    network_, now);
            } else if (datagram && !maintainer_.restart()) {
                proxy_.receive(datagram->from, datagram->payload, now);
            }
        }
    }

    /// The new release gets the key and node.txt that this one has booted with.
    Maintainer::Verdict stage(Bytes flat_kernel, Bytes archive) const try {
        using enum Maintainer::Verdict;
        std::vector<std::byte> joined(archive.size() + settings_.trailer.size());
        put(put(joined, archive), settings_.trailer);
        const sys::Error error = kernel::stage(flat_kernel, joined);
        return error == sys::Error::none        ? restarting
               : error == sys::Error::no_memory ? no_memory
                                                : damaged;
    } catch (const std::bad_alloc&) {
        return Maintainer::Verdict::no_memory;
    }

    Nanoseconds maintain(Nanoseconds now) {
        if (const auto& restart = maintainer_.restart(); restart && now >= restart->time) {
            log(restart->is_update ? "restarts into an update\n" : "reboots\n");
            card_->stop();
            kernel::restart(restart->is_update);
        }
        return maintainer_.step(proxy_.is_claimed(), now);
    }

    /// Polling the card finds another node's answer sooner than an interrupt does, but it must not
    /// take the core from a rank.
    bool should_busy_poll(Nanoseconds now) const {
        return proxy_.expects_peer(now) && contended_.load(std::memory_order_relaxed) == 0;
    }

    void report_address() {
        const uint32_t address = network_.stack().settings().address;
        if (std::exchange(address_, address) != address) {
            log(address == 0 ? "the DHCP lease is lost\n"
                             : name_ + " is at " + ip_text(address) + "\n");
        }
    }

    void sleep(uint32_t interrupts_seen, Nanoseconds deadline) {
        using channel::Doorbell;
        const sys::WaitWord interrupt{&interrupts_, interrupts_seen};
        Doorbell* ranks = proxy_.bell();
        if (!ranks) {
            kernel::wait(interrupt, deadline);
            return;
        }
        Doorbell& endings = core_.ending_bell();
        const std::array<sys::WaitWord, 3> words{
            interrupt, {&ranks->word(), Doorbell::asleep}, {&endings.word(), Doorbell::asleep}};
        ranks->sleep_unless_pending(
            [&] { endings.sleep_unless_pending([&] { kernel::wait_any(words, deadline); }); });
    }

    core::NodeClient core_;
    Devices devices_{core_};
    Card card_{devices_, log};
    BootSettings settings_ = settings_for(*card_);
    Maintainer maintainer_{
        settings_.proxy.key, settings_.facts,
        [this](Bytes flat_kernel, Bytes archive) { return stage(flat_kernel, archive); }};
    Network network_{card_, settings_.address};
    std::string name_ = settings_.proxy.name;
    Proxy proxy_{std::move(settings_.proxy), core_, network_};
    const std::atomic<uint32_t>& interrupts_ = kernel::info().interrupts[nic::Nic::interrupt_line];
    const std::atomic<uint32_t>& contended_ = kernel::info().cores[0].contended;
    uint32_t address_ = 0;
    bool busy_ = false;
};

} // namespace
} // namespace barempi::proxy

int main() {
    // During a job the heap keeps what links free and take again. It is trimmed when the node is
    // idle.
    mallopt(M_TRIM_THRESHOLD, 8 * barempi::mib);
    // QEMU emulates vector instructions slowly (docs/performance.md).
    if (barempi::emulator::ask_processor() == barempi::emulator::Presence::present) {
        barempi::wire::use_portable_cryptography();
    }
    try {
        barempi::proxy::Server().run();
    } catch (const std::exception& error) {
        barempi::proxy::log(std::string(error.what()) + "\n");
        return 1;
    }
}
