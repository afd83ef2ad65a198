// The target's side of gdb's remote serial protocol (gdb's manual, appendix E), in all-stop mode,
// for one rank. gdb plants its breakpoints by writing to memory. It does no I/O of its own.
#pragma once

#include "host/mpirun/debug/processor.h"

#include <map>

namespace barempi::host {

class GdbStub {
  public:
    enum class Farewell { none, detach, kill };

    GdbStub(HaltedRank rank, const Processor& processor);

    /// Takes bytes from gdb.
    void receive(std::string_view bytes);
    /// The rank has halted, or ended, after gdb has let it go on.
    void note_halt(HaltedRank rank);
    void note_ending(const sys::Ending& ending);

    /// The bytes for gdb.
    std::string take_output() { return std::exchange(output_, {}); }
    Farewell farewell() const { return farewell_; }
    uint32_t process() const { return probe_.process(); }
    /// Null while the rank runs, and after its end.
    HaltedRank* halted() { return rank_ ? &*rank_ : nullptr; }

  private:
    void send(std::string_view payload);
    /// Returns nothing if the reply is that of the next halt.
    std::optional<std::string> answer(std::string_view packet);
    std::string answer_query(std::string_view packet);
    std::string write_registers(std::string_view digits);
    std::string access_memory(std::string_view arguments, bool writes);
    bool resume(std::string_view actions);
    void prepare_step(HaltedThread& thread);
    std::string describe_halt();
    HaltedThread* find_thread(uint64_t id);

    Probe probe_;
    const Processor& processor_;
    std::optional<HaltedRank> rank_;
    std::string input_;
    std::string output_;
    bool acknowledges_ = true;
    Farewell farewell_ = Farewell::none;
    std::string last_stop_;
    uint32_t selected_ = 0;
    uint32_t stepping_ = 0; // The thread, or 0.
    /// What lies under the breakpoints that stand in for a step.
    std::map<uint64_t, std::string> step_breakpoints_;
};

} // namespace barempi::host
