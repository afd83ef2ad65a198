// Turns a thread's registers and stack into calls, with libdw and the program's file on the host.
#pragma once

#include "host/mpirun/diagnose/backtrace.h"
#include "libformats/thread_view.h"

#include <map>
#include <memory>

struct Dwfl;

namespace barempi::host {

class Unwinder {
  public:
    explicit Unwinder(const std::string& program);
    Unwinder(const Unwinder&) = delete;
    Unwinder& operator=(const Unwinder&) = delete;
    ~Unwinder();

    Backtrace unwind(const formats::ThreadView& thread);

  private:
    /// The function at an address, after those that are inlined into it there.
    const Backtrace& frames_at(uint64_t address);

    Dwfl* session_;
    bool is_usable_ = false;
    bool is_arm_ = false;
    formats::ThreadView thread_; // The thread that libdw's callbacks are reading.
    std::map<uint64_t, Backtrace> known_;
};

} // namespace barempi::host
