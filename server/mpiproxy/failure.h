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

} // namespace barempi::proxy
