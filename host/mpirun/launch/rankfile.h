// Open MPI's rankfiles, which give each rank its node and its cores: rank 0=pi1 slot=2-3.
#pragma once

#include "host/common/hostfile.h"
#include "host/common/values.h"
#include "libbase/bytes.h"

namespace barempi::host {

struct RankfileLine {
    std::string place;        ///< FILE:LINE, for messages.
    std::optional<Host> host; ///< If there is none, the line names the job's node number `node`.
    unsigned node = 0;
    std::optional<NumberRange> cores; ///< If there are none, the rank has all of its node's.
};

/// Returns a line for each rank from 0 on. Throws a Problem that says where.
std::vector<RankfileLine> parse_rankfile(const std::string& path, Bytes content,
                                         const Resolver& resolver);

/// Returns the hosts that the lines name, each once.
std::vector<Host> hosts_of(const std::vector<RankfileLine>& lines);

} // namespace barempi::host
