// A rank's requests to its proxy, over the system pair of its channel block. Any thread of any of
// its processes may call.
#pragma once

#include "libchannel/host_call.h"
#include "libformats/files.h"
#include "libformats/processes.h"
#include "liblinux/linux.h"
#include "liblinux/mutex.h"

namespace barempi::liblinux::proxy {

using Kind = channel::SystemRequest::Kind;

/// The rank's ends of the channels, which its processes share.
struct Link {
    channel::Endpoint channels;
    Mutex sending; ///< Held for all the records of one request.
    Mutex receiving;

    // Standard input is asked for without waiting, so that a signal can end a read.
    std::array<std::byte, channel::largest_system_payload> input_room;
    Bytes input;
    bool input_is_asked;
    bool input_has_ended;
};

void connect();
/// Makes the proxy look at this rank.
void ring();
/// Returns as soon as the request is in the ring, where it outlives even a crash.
void tell(Kind kind, uint64_t number, Bytes payload = {});
/// Waits for the reply.
void ask(Kind kind, uint64_t number, Bytes payload = {}, MutableBytes out = {});
/// Has mpirun carry out a request, and returns its result.
int64_t ask_files(const formats::FileRequest& request, std::array<Bytes, 2> parts = {},
                  MutableBytes out = {});
/// Reads or writes `bytes` on the host at `offset`, or at the file's position if that is -1. It has
/// several requests under way, and returns as `read` and `write` do.
int64_t transfer(formats::FileRequest::Kind kind, int32_t file, MutableBytes bytes, int64_t offset);
int64_t ask_processes(const formats::ProcessRequest& request, Bytes more = {});

/// Takes standard input without waiting, and asks for more if there is none. An empty `out` only
/// looks.
std::optional<size_t> take_input(MutableBytes out);

/// This word changes whenever the channels have.
std::atomic<uint32_t>& news();
/// Sleeps while `news` and another word are as they were seen.
void await(uint32_t seen, sys::WaitWord other, Nanoseconds deadline);

} // namespace barempi::liblinux::proxy
