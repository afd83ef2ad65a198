// A rank's requests to its proxy, over the system pair of its channel block. Any thread may call.
#pragma once

#include "libchannel/host_call.h"
#include "libformats/files.h"
#include "liblinux/linux.h"

namespace barempi::liblinux::proxy {

using Kind = channel::SystemRequest::Kind;

void connect();
/// Returns as soon as the request is in the ring, where it outlives even a crash.
void tell(Kind kind, uint64_t number, Bytes payload = {});
/// Waits for the reply, and returns how many of its bytes went to `out`.
size_t ask(Kind kind, uint64_t number, MutableBytes out = {});
/// Has mpirun carry out a request, and returns its result.
int64_t ask_files(const formats::FileRequest& request, std::array<Bytes, 2> parts = {},
                  MutableBytes out = {});

} // namespace barempi::liblinux::proxy
