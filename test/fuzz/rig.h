// A real proxy, with a client that holds its key, and processes that are nothing but their
// channels.
#pragma once

#include "server/mpiproxy/proxy.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

class IdleCore final : public core::CoreClient {
  public:
    struct Process {
        channel::Block& block;
        channel::DoorbellPage& doorbells;
        channel::Endpoint mpi;
        channel::Endpoint system;
    };

    core::Resources resources() override { return {4, budget, budget - used_}; }
    std::optional<core::SharedMemory> allocate(size_t size, sys::Placement placement) override;
    core::Failure load(const core::Launch& launch) override;
    bool lend(unsigned slot, Range /*slice*/) override { return processes.contains(slot); }
    void start(unsigned slot) override { require(processes.contains(slot)); }
    void stop(unsigned slot) override { require(processes.contains(slot)); }
    void destroy(unsigned slot) override;
    std::optional<core::ProcessEnding> next_ending() override { return std::exchange(ending, {}); }
    std::optional<uint64_t> quiescent_epoch() override { return 0; }
    std::vector<formats::ThreadView>
    inspect(core::RankSpace /*space*/,
            std::span<const formats::CodeMapping> /*libraries*/) override {
        return {{}};
    }
    bool reaches_ranks() const override { return true; }
    /// A process has memory in its first mebibyte.
    bool read(unsigned slot, uint64_t address, MutableBytes out) override {
        std::ranges::fill(out, std::byte{0});
        return write(slot, address, out);
    }
    bool write(unsigned slot, uint64_t address, Bytes data) override {
        require(processes.contains(slot));
        return fits(address, data.size(), mib);
    }
    void wake(const std::atomic<uint32_t>& /*word*/) override {}

    /// Null if there is none.
    Process* pick(unsigned number);

    std::map<unsigned, Process> processes;
    std::optional<core::ProcessEnding> ending;

  private:
    static constexpr size_t budget = 2 * mib;

    void release(MutableBytes memory) override;

    size_t used_ = 0;
};

class Rig {
  public:
    static constexpr UdpAddress client{0x0a000001, 1000};

    Rig();

    /// Ranks 0 and 1 of the image's `mpiping` here, and rank 2 on another node.
    static wire::Exec usual_exec();
    void start_usual_job() {
        tell(usual_exec());
        run();
        tell(wire::Start{});
    }
    void tell(Bytes message) { initiator_.session()->link().send(message); }
    void tell(const wire::ToNode& message) { tell(formats::encode(message)); }
    /// Lets time pass, and both sides answer each other. All that the node says must make sense.
    void run(Nanoseconds pause = millisecond);
    /// A process writes records, overwrites its memory, reads, or ends.
    void act_as_rank(Input& input);
    void send_as_rank(unsigned slot, channel::Routing routing, Bytes payload);

    Nanoseconds now = second;

  private:
    struct Mailbox final : DatagramSender {
        void send(UdpAddress to, Bytes payload) override;
        std::vector<std::vector<std::byte>> datagrams;
    };

    IdleCore core_;
    Mailbox to_client_;
    Mailbox to_node_;
    wire::Initiator initiator_{{}, client, millisecond};

  public:
    proxy::Proxy proxy;
};

} // namespace barempi::fuzzing
