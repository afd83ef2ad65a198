// The file of --app and -configfile, which has a program with its flags on each line.
#pragma once

#include "host/common/problem.h"
#include "libbase/bytes.h"

namespace barempi::host {

struct AppLine {
    std::string place; ///< FILE:LINE, for messages.
    Words words;
};

/// Returns the lines that have words, and at least one. Throws a Problem that says where.
std::vector<AppLine> parse_app_file(const std::string& path, Bytes content);

} // namespace barempi::host
