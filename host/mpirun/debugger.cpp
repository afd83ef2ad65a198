#include "host/mpirun/debugger.h"

#include "host/common/draft_file.h"
#include "host/mpirun/debug/core_file.h"

namespace barempi::host {

void Debugger::check(const DebugOptions& options, const JobSpec& job) {
    for (const uint16_t machine : options.wants_gdb() ? job.machines() : std::vector<uint16_t>{}) {
        if (const Board* board = Board::for_machine(machine)) {
            GdbProcess::find(*board);
        }
    }
    if (options.core_folder) {
        std::error_code error;
        if (std::filesystem::create_directories(*options.core_folder, error); error) {
            throw Problem(status::failed, "--core-dir: cannot make {}: {}", *options.core_folder,
                          error.message());
        }
        const DraftFile trial(*options.core_folder + "/core.0", 0600);
    }
}

Debugger::Debugger(DebugOptions options, const Software& software, Coordinator& coordinator,
                   HostServices& host, Probe::Ask ask)
    : options_(std::move(options)), software_(software), coordinator_(coordinator), host_(host),
      ask_(std::move(ask)) {}

void Debugger::serve() {
    take_halts();
    take_endings();
    if (coordinator_.is_held() && !lines_shown_) {
        show_failure();
    }
    if (awaited_ && posix::now() > *awaited_) {
        host_.notice("gdb cannot have a rank, since that does not halt");
        awaited_.reset();
    }
    if (gdb_) {
        serve_gdb();
    }
}

std::string Debugger::program_of(const HaltedRank& rank) const {
    const uint32_t process = rank.probe().process();
    const auto later = rank.later_program();
    return later ? software_.find(*later,
                                  Board::for_machine(coordinator_.facts_of(process).elf_machine))
                 : coordinator_.plan()->processes()[process].origin->program;
}

void Debugger::dump(const HaltedRank& rank) {
    const uint32_t process = rank.probe().process();
    const std::string path =
        std::filesystem::path(*options_.core_folder) / fmt::format("core.{}", process);
    const std::string name = coordinator_.plan()->name_of(process);
    try {
        write_core_file(path, rank, Processor::of(coordinator_.facts_of(process).elf_machine),
                        program_of(rank));
        cores_.push_back(fmt::format("the core of {} is in {}", name, path));
    } catch (const std::runtime_error& error) {
        cores_.push_back(fmt::format("{} has left no core: {}", name, error.what()));
    }
}

/// Ranks often crash together. None goes on to its end before all have their cores, since the first
/// end is that of the job.
void Debugger::take_halts() {
    std::vector<HaltedRank> unwanted;
    std::vector<wire::Halted>& halts = coordinator_.news.halts;
    for (is_serving_ = true; !halts.empty();) {
        const wire::Halted halt = halts.front();
        halts.erase(halts.begin());
        HaltedRank rank({ask_, halt.rank}, halt.mailbox);
        if (options_.core_folder && rank.culprit()) {
            dump(rank);
        }
        const bool is_chosen =
            options_.rank == formats::ProcessId{halt.rank} || options_.awaits_crash;
        if (stub_ && stub_->process() == halt.rank) {
            note_crash(rank);
            stub_->note_halt(std::move(rank));
        } else if (is_chosen && !has_attached_ && !rank.threads.empty() &&
                   !program_of(rank).empty()) {
            attach(std::move(rank));
        } else {
            unwanted.push_back(std::move(rank));
        }
        awaited_.reset();
    }
    for (HaltedRank& rank : unwanted) {
        for (HaltedThread& thread : rank.threads) { // Without gdb, a breakpoint is the program's.
            thread.signal =
                thread.reason == HaltedThread::Reason::breakpoint ? SIGTRAP : thread.signal;
        }
        stub_&& crash_&& rank.culprit() ? waiting_.push_back(std::move(rank)) : rank.resume();
    }
    is_serving_ = false;
}

void Debugger::note_crash(const HaltedRank& rank) {
    if (const HaltedThread* culprit = rank.culprit(); culprit && !crash_) {
        crash_ = {culprit->id, culprit->signal};
    }
}

void Debugger::take_endings() {
    for (const wire::RankEnded& ended : std::exchange(coordinator_.news.endings, {})) {
        if (stub_ && stub_->process() == ended.rank) {
            note_ending(ended.ending);
        }
    }
}

void Debugger::note_ending(const sys::Ending& ending) {
    stub_->note_ending(ending);
    gdb_->send(stub_->take_output());
    stub_.reset();
    resume_waiting();
}

void Debugger::attach(HaltedRank rank) {
    const uint32_t process = rank.probe().process();
    const wire::Welcome& node = coordinator_.facts_of(process);
    const Board* board = Board::for_machine(node.elf_machine);
    host_.notice(fmt::format("gdb has {} on {}, which {}", coordinator_.plan()->name_of(process),
                             node.name,
                             rank.culprit()           ? "has failed"
                             : coordinator_.is_held() ? "is in the deadlock"
                                                      : "is at its start"));
    has_attached_ = true;
    note_crash(rank);
    gdb_.emplace(*board, program_of(rank), software_.root_for(board));
    stub_.emplace(std::move(rank), Processor::of(node.elf_machine));
}

/// The job has failed. If gdb is to see that, the verdict comes first, and a rank is halted.
void Debugger::show_failure() {
    const auto& processes = coordinator_.plan()->processes();
    const bool wants_any = options_.awaits_crash && !has_attached_ && coordinator_.is_deadlocked();
    uint32_t chosen = stub_ ? stub_->process() : wants_any ? 0 : processes.size();
    while (!stub_ && chosen < processes.size() &&
           (processes[chosen].has_ended || !coordinator_.can_debug(chosen))) {
        chosen++;
    }
    const Words lines = chosen < processes.size() ? coordinator_.verdict().lines : Words{};
    lines_shown_ = lines.size();
    for (const std::string& line : lines) {
        host_.notice(line);
    }
    if (stub_ && !coordinator_.can_debug(chosen)) {
        note_ending({sys::Cause::signalled, SIGKILL});
    } else if (chosen < processes.size() && !(stub_ && stub_->halted()) &&
               ask_({chosen, wire::Debug::Kind::halt}).is_done) {
        awaited_ = posix::now() + 5 * second;
    }
}

void Debugger::serve_gdb() {
    const bool has_ended = gdb_->has_ended();
    const std::string bytes = gdb_->receive();
    if (stub_) {
        stub_->receive(bytes);
        gdb_->send(stub_->take_output());
        if (has_ended || gdb_->has_hung_up() || stub_->farewell() != GdbStub::Farewell::none) {
            part_with_gdb();
        }
    }
    if (has_ended) {
        gdb_.reset();
    }
}

/// A rank that has crashed goes on to its end, so that the job has the usual report and status.
void Debugger::part_with_gdb() {
    HaltedRank* rank = stub_->halted();
    const bool is_detached = stub_->farewell() == GdbStub::Farewell::detach;
    if (rank && (is_detached || crash_)) {
        for (HaltedThread& thread : rank->threads) {
            thread.stays = 0;
            thread.signal = crash_ && crash_->first == thread.id ? crash_->second : thread.signal;
        }
        rank->resume();
    } else if (!is_detached) {
        coordinator_.fail({status::failed, {"gdb has ended the job"}}, posix::now());
    }
    stub_.reset();
    resume_waiting();
}

void Debugger::resume_waiting() {
    std::ranges::for_each(std::exchange(waiting_, {}), &HaltedRank::resume);
}

Verdict Debugger::complete(Verdict verdict) const {
    Words& lines = verdict.lines;
    lines.erase(lines.begin(),
                lines.begin() + std::min<ptrdiff_t>(lines_shown_.value_or(0), std::ssize(lines)));
    lines.insert(lines.end(), cores_.begin(), cores_.end());
    return verdict;
}

} // namespace barempi::host
