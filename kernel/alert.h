// Diverts a thread to its process's trap handler, on which liblinux builds signals. A thread is
// never diverted inside liblinux, so the handler finds none of liblinux's locks held by its own
// thread.
#pragma once

#include "kernel/core.h"

namespace barempi::kernel {

void listen(Thread& thread, Physical word);
/// Forgets the word and the alarm of a thread that ends.
void stop_listening(Thread& thread);

/// Alerts the threads that listen on a word, and whose tag agrees in the bits of `mask`.
void alert(Physical word, uint64_t tag, uint64_t mask);

void set_alarm(Thread& thread, Nanoseconds time);
void expire_alarms(Core& core, Nanoseconds time);

/// Diverts a thread that is about to run, if it is to be. Returns when to look at it again.
Nanoseconds divert_if_due(Thread& thread, Nanoseconds time);
/// Diverts a thread that has faulted, or else stops its process.
void take_fault(Thread& thread, const sys::Ending& fault);

} // namespace barempi::kernel
