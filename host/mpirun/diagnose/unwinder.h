// Turns a thread's registers and stack into calls, with libdw and the files on the host.
//
// Each rank has its libraries at other addresses. So that libdw reads each file only once, it gets
// one place here, and the addresses of a thread are moved there.
#pragma once

#include "host/mpirun/diagnose/backtrace.h"
#include "libformats/thread_view.h"

#include <map>
#include <memory>

struct Dwfl;
struct Dwfl_Module;

namespace barempi::host {

class Unwinder {
  public:
    explicit Unwinder(const std::string& program);
    Unwinder(const Unwinder&) = delete;
    Unwinder& operator=(const Unwinder&) = delete;
    ~Unwinder();

    Backtrace unwind(const formats::ThreadView& thread);

  private:
    std::optional<uint64_t> place_of(const formats::CodeMapping& mapping);
    void move_to_our_addresses();
    /// The function at an address, after those that are inlined into it there.
    const Backtrace& frames_at(uint64_t address);

    Dwfl* session_;
    bool is_usable_ = false;
    bool is_arm_ = false;
    formats::ThreadView thread_; // The thread that libdw's callbacks are reading.
    std::map<std::string, Dwfl_Module*> libraries_; // By path. Null if it cannot be read.
    std::map<uint64_t, Backtrace> known_;
};

} // namespace barempi::host
