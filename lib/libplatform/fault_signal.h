// Which signal Linux would report for what has stopped a process.
#pragma once

#include "libsys/abi.h"

#include <csignal>

namespace barempi::sys {

constexpr int signal_for(const Ending& ending) {
    switch (ending.cause) {
    case Cause::signalled:
        return ending.code;
    case Cause::illegal_instruction:
        return SIGILL;
    case Cause::arithmetic:
        return SIGFPE;
    case Cause::breakpoint:
        return SIGTRAP;
    case Cause::out_of_memory:
        return SIGKILL;
    default:
        return SIGSEGV;
    }
}

} // namespace barempi::sys
