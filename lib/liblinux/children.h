// New processes, and waiting for them.
//
// A fork has the core server copy the address space at once. A vfork, which is how `system`,
// `posix_spawn` and Python start a program, copies nothing: the parent lends its thread to the
// child until that has a space of its own.
#pragma once

#include "libformats/processes.h"
#include "liblinux/threads.h"

namespace barempi::liblinux {

/// Carries out a `clone` that makes no thread.
int64_t make_child(const Call& call, const CloneRequest& request);

/// Makes the calling thread its lender's again. `resume_lender` then goes on with that.
Lender& end_loan(Thread& thread);
[[noreturn]] void resume_lender(Lender& lender);

/// Has the proxy make an address space, and fill it. After a failure there is none.
int64_t make_space(const formats::ProcessRequest& request);
void start_space(uint32_t space);

} // namespace barempi::liblinux
