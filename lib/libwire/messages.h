// What mpirun and a proxy say to each other over their session. A job goes:
//
//   <- Welcome,  Environment... ->,  Exec ->,  (<- Need,  ImageData... ->),  <- Ready,  Start ->,
//   Recv ->,  <- Output...,  (<- InputWanted,  Send ->),  <- RankEnded...,
//   Terminate ->,  <- Terminated
//
// No rank starts before every node is ready, so a job that one node refuses runs on none. A spawn
// goes from Exec to Start again. Before its Exec, a job asks for standing nodes:
//
//   Claim ->,  <- Grant...
//
// At any time:
//
//   <- HostCall,  HostReply ->      Check ->,  <- Quiescence
//   ReadLog ->,  <- Log             Inspect ->,  <- RankView...,  <- Inspected
//   <- NeedFile,  FileData... ->    Signal ->,  (<- Signalled)
//   <- Halted,  <- Samples          Debug ->,  <- DebugAnswer
#pragma once

#include "libformats/caller.h"
#include "libformats/codec.h"
#include "libformats/thread_view.h"
#include "libformats/wait_report.h"
#include "libwire/key.h"
#include "libwire/peer_packet.h"

#include <csignal>

namespace barempi::wire {

constexpr size_t max_nodes = formats::most_nodes;
constexpr size_t max_argument_bytes = 256 * kib;
/// More than Linux lets any process have.
constexpr size_t max_environment_bytes = 8 * mib;

/// Who runs a job.
struct Owner {
    std::string description; ///< The user, the host and the process, for messages.
    /// It is equal for two hosts only if a process id means the same on both.
    std::string machine;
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
    std::vector<std::string> programs; ///< The names of the programs in its boot image.
    Owner owner;
    uint32_t whole_cores = 0;
    uint32_t numa_nodes = 0;
    std::string card{};    ///< The model of its network card.
    uint32_t megabits = 0; ///< The speed of its link, or 0 if the card does not tell.

    BAREMPI_FIELDS(name, board, release, elf_machine, cores, total_memory, free_memory,
                   cache_memory, programs, owner, whole_cores, numa_nodes, card, megabits)
};

/// Puts a job in the node's queue. A further Claim replaces it, and gives up what it was granted.
/// An Exec ends it.
struct Claim {
    Owner owner;           ///< With a `job_id` of 0, the job leaves the queue.
    Nanoseconds since = 0; ///< The oldest claim goes first.
    uint32_t serial = 0;
    bool is_waiting = false; ///< The job has found too few nodes, and stays until there are more.
    uint64_t replaces = 0;   ///< The id of a job or a claim whose mpirun is dead.

    BAREMPI_FIELDS(owner, since, serial, is_waiting, replaces)
};

/// Answers a Claim, at once and whenever the answer changes.
struct Grant {
    enum class State : uint8_t {
        pending,  ///< `holder` has the grant, and is about to use it or to give it up.
        granted,  ///< No other claim gets the node until this one gives it up.
        recalled, ///< It is still granted, but an older claim wants it.
        busy,     ///< The node runs the job of `holder`.
        reserved, ///< The node is granted to `holder`, which is older and waits for more nodes.
    };

    uint32_t serial = 0; ///< That of the Claim.
    State state = State::pending;
    Owner holder{};

    BAREMPI_FIELDS(serial, state, holder)
};

struct Program {
    enum class Source : uint8_t {
        upload,    ///< mpirun sends it, unless the node has its `hash`. Ranks know it as `path`.
        image,     ///< `path` names it in the node's boot image.
        host_file, ///< `path` names a file that a native proxy runs.
    };

    Source source = Source::upload;
    std::string path;
    ContentHash hash{};
    uint64_t size = 0;                  ///< The size after decompression.
    std::vector<std::string> arguments; ///< From argv[0] on.
    std::vector<std::string> environment;
    std::string directory;
    /// It also gets the session's Environment, or on Linux the proxy's own.
    bool inherits_environment = false;

    BAREMPI_FIELDS(source, path, hash, size, arguments, environment, directory,
                   inherits_environment)
};

/// Adds to the variables that the job's programs can inherit. They come apart from Exec because
/// they may not fit one message, and are the same for all programs.
struct Environment {
    std::vector<std::string> entries; ///< Each is NAME=VALUE.

    BAREMPI_FIELDS(entries)
};

using World = formats::World;

/// The job's next `count` processes run one program on one node.
struct RankRun {
    uint32_t count = 0;
    uint16_t node = 0;
    uint16_t program = 0;
};

struct CoreRange {
    uint32_t first = 0;
    uint32_t count = 0;
};

struct Exec {
    Owner owner;
    uint64_t token = 0;
    uint64_t replaces = 0;         ///< The id of a job that may be ended to make room.
    uint16_t node = 0;             ///< The receiving node's number in the job.
    std::string node_name;         ///< Its ranks' processor name, which is unique in the job.
    std::vector<UdpAddress> nodes; ///< The address at which mpirun reaches each node.
    std::vector<RankRun> ranks;    ///< Every process that the job has ever had, in order.
    World world;                   ///< The world to start, which has the last of `ranks`.
    std::vector<Program> programs; ///< The programs of that world.
    uint32_t cores_per_rank = 0;   ///< 0 for an even share.
    /// The cores of each of this node's ranks, or none if the node is to choose them.
    std::vector<CoreRange> bindings;
    formats::ProcessId input_rank{0}; ///< Which process gets standard input, if any.
    uint64_t stack_size = 0;
    Nanoseconds link_timeout = 0; ///< 0 for none.
    Nanoseconds wall_time = 0;
    bool overcommits = false;
    formats::ProcessId debugged = formats::ProcessId::none; ///< It halts at its start.
    bool halts_crashes = false;
    bool samples = false;

    JobIdentity job() const { return {owner.job_id, token}; }

    BAREMPI_FIELDS(owner, token, replaces, node, node_name, nodes, ranks, world, programs,
                   cores_per_rank, bindings, input_rank, stack_size, link_timeout, wall_time,
                   overcommits, debugged, halts_crashes, samples)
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
    /// The channel block's physical address, or 0 unless the page tables show it to be contiguous.
    uint64_t block_physical = 0;
    uint64_t block_size = 0;
};

struct Ready {
    std::vector<LoadedRank> ranks;
    std::vector<CoreRange> bindings; ///< The cores of each, or none if the node does not bind them.

    BAREMPI_FIELDS(ranks, bindings)
};

struct Start {
    bool abandon = false; ///< Another node has refused its part of the spawn.

    BAREMPI_FIELDS(abandon)
};

/// Carries standard input, in answer to an InputWanted. It is empty at the end of the input.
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

/// A request of a rank's: libformats/files.h or launcher.h.
struct HostCall {
    uint32_t process = 0;
    uint32_t caller = 0;
    Bytes data;

    BAREMPI_FIELDS(process, caller, data)
};

/// A file that a node may keep by its content, and that all ranks of the job know by `number`.
struct CachedFile {
    int32_t number = 0;
    ContentHash hash{};
    uint64_t size = 0;
    std::string path; ///< On the host, for backtraces.

    BAREMPI_FIELDS(number, hash, size, path)
};

struct HostReply {
    uint32_t process = 0;
    uint32_t caller = 0;
    Bytes data;
    /// No rank can change the answer, so it holds for the node's other ranks until the job ends.
    bool is_lasting = false;
    std::vector<CachedFile> files{}; ///< The one that the reply names, if any.

    BAREMPI_FIELDS(process, caller, data, is_lasting, files)
};

/// The node lacks the content of a cached file. It asks for one at a time.
struct NeedFile {
    int32_t number = 0;

    BAREMPI_FIELDS(number)
};

/// The next piece of that file's LZ4 frame. If the host cannot give the content that it has
/// announced, the first piece is the last, and is empty.
struct FileData {
    Bytes data;
    bool is_last = false;

    BAREMPI_FIELDS(data, is_last)
};

/// Asks for a Quiescence, which mpirun's deadlock detector needs.
struct Check {
    BAREMPI_FIELDS()
};

struct Quiescence {
    /// No rank here can go on by itself, and all that the node has sent to others has arrived.
    bool is_quiescent = false;
    /// A counter. If two quiescent answers have the same, nothing has run between them.
    uint64_t activity = 0;
    // These two are summed over the ranks' channel::RankState.
    uint32_t packets_taken = 0;
    uint32_t idle_polls = 0;

    BAREMPI_FIELDS(is_quiescent, activity, packets_taken, idle_polls)
};

/// Asks where each rank is that has not ended.
struct Inspect {
    BAREMPI_FIELDS()
};

struct RankView {
    enum class Need : uint8_t { nothing, input, host };

    uint32_t rank = 0;
    formats::Phase phase{};
    Need need = Need::nothing; ///< What a thread of it awaits from mpirun.
    /// The call in which it has lately polled in vain. Its kind is `none` if there is no such call.
    formats::WaitReport poll{};
    std::vector<formats::WaitReport> sleeps{};
    std::vector<formats::ThreadView> threads{};

    BAREMPI_FIELDS(rank, phase, need, poll, sleeps, threads)
};

struct Inspected {
    BAREMPI_FIELDS()
};

/// A signal for every rank of the node.
struct Signal {
    /// These have the same numbers on all our machines.
    static constexpr std::array allowed{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

    int32_t number = 0;
    bool ends_job = false;     ///< Only the ranks that catch it get it, and the node says which.
    bool is_delivered = false; ///< The ranks have had it from Slurm, and must not get it again.

    BAREMPI_FIELDS(number, ends_job, is_delivered)
};

struct Signalled {
    std::vector<uint32_t> ranks;

    BAREMPI_FIELDS(ranks)
};

/// Reaches into a rank, even one that has ended. libformats/debug.h has what lies there.
struct Debug {
    enum class Kind : uint8_t {
        peek,  ///< Reads up to `size` bytes, as far as they can be read.
        poke,  ///< Writes `data`, if the rank itself could.
        halt,  ///< Has the rank halt, which a Halted confirms later.
        order, ///< Has a halted rank carry out the order in its mailbox.
    };

    static constexpr size_t largest = 256 * kib;

    uint32_t rank = 0;
    Kind kind = Kind::peek;
    uint64_t address = 0;
    uint32_t size = 0;
    Bytes data{};
    uint32_t serial = 0;

    BAREMPI_FIELDS(rank, kind, address, size, data, serial)
};

struct DebugAnswer {
    uint32_t serial = 0;
    bool is_done = false;
    std::string data{};
    uint64_t journal = 0; ///< As in channel::RankState.
    Nanoseconds time = 0; ///< On the node's clock: now, or when the rank has ended.

    BAREMPI_FIELDS(serial, is_done, data, journal, time)
};

/// All threads of a rank have halted.
struct Halted {
    uint32_t rank = 0;
    uint64_t mailbox = 0;

    BAREMPI_FIELDS(rank, mailbox)
};

/// Where a thread was at one moment, which stands for `weight` of its time.
struct Sample {
    uint32_t rank = 0;
    Nanoseconds weight = 0;
    formats::ThreadView thread;

    BAREMPI_FIELDS(rank, weight, thread)
};

struct Samples {
    std::vector<Sample> samples;

    BAREMPI_FIELDS(samples)
};

struct ReadLog {
    BAREMPI_FIELDS()
};

struct Log {
    std::string text;

    BAREMPI_FIELDS(text)
};

/// Reports a rank's end. It comes after all of that rank's output.
struct RankEnded {
    uint32_t rank = 0;
    sys::Ending ending;
    formats::Phase phase{};
    int32_t code = 0; ///< The exit or abort code from channel::RankState.
    std::string abort_reason;
    std::vector<std::string> refused_calls;
    uint64_t refused_memory = 0; ///< The smallest allocation that failed.
    /// The thread that crashed or aborted, if it is known.
    std::vector<formats::ThreadView> culprit;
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
        replaced,        ///< `detail` says who has taken it over.
        no_memory,       ///< `detail` says for what.
        no_such_program, ///< `detail` names it.
        bad_program,
        unreachable_peer, ///< `detail` is the other node's number.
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

using ToNode = std::variant<Exec, ImageData, Start, Send, Recv, Terminate, HostReply, Check,
                            Inspect, ReadLog, FileData, Environment, Claim, Signal, Debug>;
using ToHost = std::variant<Welcome, Need, Ready, InputWanted, Output, RankEnded, Failed,
                            Terminated, HostCall, Quiescence, RankView, Inspected, Log, NeedFile,
                            Grant, Signalled, DebugAnswer, Halted, Samples>;

} // namespace barempi::wire
