// What mpirun and a proxy say to each other over their session. A job goes:
//
//   <- Welcome,  Exec ->,  (<- Need,  ImageData... ->),  <- Ready,  Start ->,
//   Recv ->,  <- Output...,  (<- InputWanted,  Send ->),  <- RankEnded...,
//   Terminate ->,  <- Terminated
//
// No rank starts before every node is ready, so a job that one node refuses runs on none. A spawn
// goes from Exec to Start again. At any time:
//
//   <- HostCall,  HostReply ->      Check ->,  <- Standing
//   ReadLog ->,  <- Log             Inspect ->,  <- RankView...,  <- Inspected
#pragma once

#include "libchannel/block.h"
#include "libcore/thread_view.h"
#include "libwire/codec.h"
#include "libwire/key.h"
#include "libwire/peer_packet.h"

namespace barempi::wire {

constexpr size_t max_nodes = 256;
constexpr size_t max_argument_bytes = 256 * kib;

/// Who runs a job.
struct Owner {
    std::string description; ///< For people.
    std::string machine;     ///< Equal only where `process` means the same.
    uint32_t process = 0;
    uint64_t job_id = 0; ///< 0 if there is no job.

    BAREMPI_FIELDS(description, machine, process, job_id)
};

struct Welcome {
    std::string name;
    std::string board;
    std::string release;
    uint16_t elf_machine = 0;
    uint32_t cores = 0;
    uint64_t total_memory = 0;
    uint64_t free_memory = 0;
    uint64_t cache_memory = 0;
    std::vector<std::string> programs; ///< In its image.
    Owner owner;

    BAREMPI_FIELDS(name, board, release, elf_machine, cores, total_memory, free_memory,
                   cache_memory, programs, owner)
};

struct Program {
    enum class Source : uint8_t {
        upload,    ///< Known by `hash`.
        image,     ///< Known by `path`, a name in the node's image.
        host_file, ///< Known by `path`, to a proxy on Linux.
    };

    Source source = Source::upload;
    std::string path;
    ContentHash hash{};
    uint64_t size = 0;                  ///< Decompressed.
    std::vector<std::string> arguments; ///< From argv[0] on.
    std::vector<std::string> environment;
    std::string directory;

    BAREMPI_FIELDS(source, path, hash, size, arguments, environment, directory)
};

using World = channel::World;

/// The job's next `count` processes run one program on one node.
struct RankRun {
    uint32_t count = 0;
    uint16_t node = 0;
    uint16_t program = 0;
};

struct Exec {
    Owner owner;
    uint64_t token = 0;
    uint64_t replaces = 0;         ///< The id of a job that may be ended to make room.
    uint16_t node = 0;             ///< The receiver's number.
    std::string node_name;         ///< What its ranks call it: no other node of the job has it.
    std::vector<UdpAddress> nodes; ///< As mpirun reaches them.
    std::vector<RankRun> ranks;    ///< All that the job has ever had.
    World world;                   ///< The one to start, which has the last of those.
    std::vector<Program> programs; ///< Of that world.
    uint32_t cores_per_rank = 0;   ///< 0 for an even share.
    uint64_t stack_size = 0;
    Nanoseconds link_timeout = 0; ///< 0 for none.
    Nanoseconds wall_time = 0;

    JobIdentity job() const { return {owner.job_id, token}; }

    BAREMPI_FIELDS(owner, token, replaces, node, node_name, nodes, ranks, world, programs,
                   cores_per_rank, stack_size, link_timeout, wall_time)
};

/// The node does not have this program.
struct Need {
    uint16_t program = 0;

    BAREMPI_FIELDS(program)
};

/// The next piece of the LZ4 frame of the program that the node last needed.
struct ImageData {
    Bytes data;

    BAREMPI_FIELDS(data)
};

struct LoadedRank {
    uint32_t rank = 0;
    uint32_t core = 0;
    uint64_t block_physical = 0; ///< 0 unless the page tables show it contiguous.
    uint64_t block_size = 0;
};

struct Ready {
    std::vector<LoadedRank> ranks;

    BAREMPI_FIELDS(ranks)
};

struct Start {
    bool abandon = false; ///< Another node has refused its part of the spawn.

    BAREMPI_FIELDS(abandon)
};

/// Standard input for rank 0, one for each InputWanted. Empty at its end.
struct Send {
    static constexpr size_t largest = 128 * kib;

    Bytes data;

    BAREMPI_FIELDS(data)
};

struct InputWanted {
    BAREMPI_FIELDS()
};

/// mpirun can take this many more bytes of output. Without that, ranks that write wait.
struct Recv {
    uint64_t size = 0;

    BAREMPI_FIELDS(size)
};

struct Output {
    uint32_t rank = 0;
    bool is_error = false;
    Bytes data;

    BAREMPI_FIELDS(rank, is_error, data)
};

/// A request of a rank's, which the proxy passes on unread: libchannel/files.h or launcher.h.
struct HostCall {
    uint32_t process = 0;
    uint32_t caller = 0;
    Bytes data;

    BAREMPI_FIELDS(process, caller, data)
};

struct HostReply : HostCall {};

/// Asks whether anything is moving.
struct Check {
    BAREMPI_FIELDS()
};

struct Standing {
    /// No rank here can go on by itself, and all that the node has sent to others has arrived.
    bool is_still = false;
    uint64_t moves = 0; ///< Of a node that is still: the same only if it has been so all along.
    // The sums of the ranks' channel::RankState.
    uint32_t packets_taken = 0;
    uint32_t idle_polls = 0;

    BAREMPI_FIELDS(is_still, moves, packets_taken, idle_polls)
};

/// Asks where each rank is that has not ended.
struct Inspect {
    BAREMPI_FIELDS()
};

struct RankView {
    enum class Need : uint8_t { nothing, input, host };

    uint32_t rank = 0;
    channel::Phase phase{};
    Need need = Need::nothing; ///< What a thread of it awaits from mpirun.
    channel::Wait poll{};      ///< Of no kind, unless it has lately polled in vain.
    std::vector<channel::Wait> sleeps{};
    std::vector<core::ThreadView> threads{};

    BAREMPI_FIELDS(rank, phase, need, poll, sleeps, threads)
};

struct Inspected {
    BAREMPI_FIELDS()
};

struct ReadLog {
    BAREMPI_FIELDS()
};

struct Log {
    std::string text;

    BAREMPI_FIELDS(text)
};

/// Comes after all of the rank's output.
struct RankEnded {
    uint32_t rank = 0;
    sys::Ending ending;
    channel::Phase phase{};
    int32_t code = 0; ///< As in channel::RankState.
    std::string abort_reason;
    std::vector<std::string> refused_calls;
    uint64_t refused_memory = 0;           ///< The smallest allocation that failed.
    std::vector<core::ThreadView> culprit; ///< The thread that crashed or aborted, if it is known.
    /// If it crashed on a message's buffer in another rank's memory: that rank. The address in
    /// `ending` is then the buffer's, in that rank.
    std::vector<RankView> sender;

    BAREMPI_FIELDS(rank, ending, phase, code, abort_reason, refused_calls, refused_memory, culprit,
                   sender)
};

/// The node has refused the job or given it up.
struct Failed {
    enum class Reason : uint8_t {
        other,
        busy,            ///< `detail` says who holds it.
        replaced,        ///< Likewise.
        no_memory,       ///< `detail` says for what.
        no_such_program, ///< `detail` names it.
        bad_program,
        unreachable_peer, ///< `detail` is its number.
    };

    Reason reason = Reason::other;
    std::string detail;
    bool of_spawn = false; ///< Only the spawn is refused, and the job goes on.

    BAREMPI_FIELDS(reason, detail, of_spawn)
};

/// Ends the job, if there is one, and the session.
struct Terminate {
    BAREMPI_FIELDS()
};

struct Terminated {
    BAREMPI_FIELDS()
};

using ToNode =
    std::variant<Exec, ImageData, Start, Send, Recv, Terminate, HostReply, Check, Inspect, ReadLog>;
using ToHost = std::variant<Welcome, Need, Ready, InputWanted, Output, RankEnded, Failed,
                            Terminated, HostCall, Standing, RankView, Inspected, Log>;

} // namespace barempi::wire
