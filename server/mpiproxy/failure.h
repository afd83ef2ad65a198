// Thrown to give up a job. The proxy tells mpirun, frees all that the job had, and goes on.
#pragma once

#include "libwire/messages.h"

namespace barempi::proxy {

using Reason = wire::Failed::Reason;

class JobFailure : public std::exception {
  public:
    JobFailure(Reason reason, std::string detail) : message_{reason, std::move(detail)} {}

    const wire::Failed& message() const { return message_; }
    const char* what() const noexcept override { return message_.detail.c_str(); }

  private:
    wire::Failed message_;
};

/// The sizes are rounded apart, so that what is needed always reads as more than what is free.
inline JobFailure too_large(const std::string& what, uint64_t needed, uint64_t free) {
    return {Reason::no_memory, what + ": " + std::to_string(align_up(needed, mib) / mib) +
                                   " MiB are needed, and " + std::to_string(free / mib) +
                                   " MiB are free"};
}

} // namespace barempi::proxy
