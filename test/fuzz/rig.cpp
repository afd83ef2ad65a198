#include "test/fuzz/rig.h"

#include <cstring>
#include <lz4frame.h>

namespace barempi::fuzzing {
namespace {

proxy::Settings settings() {
    static const std::vector<std::byte> frame = [] {
        const Bytes program = text_bytes("a program");
        LZ4F_preferences_t preferences{};
        preferences.frameInfo.contentSize = program.size();
        std::vector<std::byte> room(LZ4F_compressFrameBound(program.size(), &preferences));
        room.resize(LZ4F_compressFrame(room.data(), room.size(), program.data(), program.size(),
                                       &preferences));
        return room;
    }();
    return {.key = {},
            .name = "node",
            .board = "pc",
            .classic = true,
            .programs = {{"mpiping", frame}}};
}

void push(channel::Producer& ring, Bytes record) {
    if (!record.empty()) {
        (void)ring.push(record);
    }
}

void drain(channel::Consumer& ring) {
    for (Bytes record; !(record = ring.peek()).empty();) {
        (void)ring.pop(record);
    }
}

} // namespace

std::optional<core::SharedMemory> IdleCore::allocate(size_t size, sys::Placement /*placement*/) {
    if (size == 0 || size > budget - used_) {
        return std::nullopt;
    }
    used_ += size;
    void* memory = ::operator new(size, std::align_val_t{sys::page_size});
    return core::SharedMemory(*this, {static_cast<std::byte*>(std::memset(memory, 0, size)), size},
                              0);
}

void IdleCore::release(MutableBytes memory) {
    used_ -= memory.size();
    ::operator delete(memory.data(), std::align_val_t{sys::page_size});
}

core::Failure IdleCore::load(const core::Launch& launch) {
    auto& block = launch.block.as<channel::Block>();
    require(processes
                .emplace(launch.slot,
                         Process{block, launch.doorbells.as<channel::DoorbellPage>(),
                                 channel::mpi_endpoint(block.from_rank, block.from_proxy),
                                 channel::system_endpoint(block.from_rank, block.from_proxy)})
                .second);
    return core::Failure::none;
}

void IdleCore::destroy(unsigned slot) {
    require(processes.erase(slot) == 1);
    if (ending && ending->slot == slot) {
        ending.reset();
    }
}

IdleCore::Process* IdleCore::pick(unsigned number) {
    const auto found = processes.lower_bound(number % 4);
    return found == processes.end() ? nullptr : &found->second;
}

void Rig::Mailbox::send(UdpAddress to, Bytes payload) {
    require(payload.size() <= largest_datagram);
    if (to == client) {
        datagrams.emplace_back(payload.begin(), payload.end());
    }
}

Rig::Rig() : proxy(settings(), core_, to_client_) {
    run();
    require(initiator_.session() != nullptr);
}

wire::Exec Rig::usual_exec() {
    wire::Exec exec;
    exec.owner.job_id = exec.token = 1;
    exec.nodes = {{0x0a000002, 6660}, {0x0a000003, 6660}};
    exec.ranks = {{2, 0, 0}, {1, 1, 0}};
    wire::Program& program = exec.programs.emplace_back();
    program.source = wire::Program::Source::image;
    program.arguments = {program.path = "mpiping"};
    return exec;
}

void Rig::run(Nanoseconds pause) {
    now += pause;
    for (int turn = 0; turn < 4; turn++) {
        initiator_.transmit(to_node_, now);
        for (const auto& datagram : std::exchange(to_node_.datagrams, {})) {
            proxy.receive(client, datagram, now);
        }
        for (int steps = 0; proxy.step(now) <= now && steps < 4; steps++) {
        }
        for (const auto& datagram : std::exchange(to_client_.datagrams, {})) {
            initiator_.receive(datagram, now);
        }
        for (std::optional<Bytes> message;
             initiator_.session() && (message = initiator_.session()->link().next_message());) {
            require(formats::decode<wire::ToHost>(*message).has_value());
        }
    }
}

void Rig::send_as_rank(unsigned slot, channel::Routing routing, Bytes payload) {
    if (IdleCore::Process* process = core_.pick(slot)) {
        (void)process->mpi.out.push(bytes_of(routing), payload);
        (void)process->doorbells.proxy.ring(process->block.facts.slot);
    }
}

void Rig::act_as_rank(Input& input) {
    const auto action = input.next<uint8_t>();
    IdleCore::Process* process = core_.pick(action / 8);
    if (!process) {
        return;
    }
    auto overwrite = [&](MutableBytes memory) {
        memory = memory.subspan(input.next<uint32_t>() % memory.size());
        put(memory, input.piece(std::min(memory.size(), 4 * kib)));
    };
    switch (action % 8) {
    case 0:
        push(process->mpi.out, input.piece(4 * kib));
        break;
    case 1:
        push(process->system.out, input.piece(4 * kib));
        break;
    case 2:
        overwrite(mutable_bytes_of(process->block.from_rank));
        break;
    case 3:
        overwrite(mutable_bytes_of(process->block.state));
        break;
    case 4:
        overwrite(mutable_bytes_of(process->doorbells));
        break;
    case 5:
        core_.ending = {
            process->block.facts.slot,
            {static_cast<sys::Cause>(1 + input.next<uint8_t>() % 7), 0, input.next<uint64_t>()}};
        break;
    default:
        drain(process->mpi.in);
        drain(process->system.in);
    }
    (void)process->doorbells.proxy.ring(process->block.facts.slot);
}

} // namespace barempi::fuzzing
