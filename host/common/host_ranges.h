// Names with ranges in brackets, as Slurm and pdsh write them: pi[01-08], rack[1-2]-node[1,3-5].
#pragma once

#include "host/common/problem.h"

namespace barempi::host {

/// Returns each name, in order. A number keeps the leading zeros of its range's start. Throws a
/// Problem for a malformed range, or for more names than a job has nodes.
Words expand_host_ranges(const std::string& pattern);

/// Splits a list at the commas that are outside brackets.
Words split_host_list(std::string_view list);

} // namespace barempi::host
