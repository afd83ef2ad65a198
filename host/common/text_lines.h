// The files of lines that people write for a command: hostfiles, app files and rankfiles.
#pragma once

#include "host/common/problem.h"
#include "libbase/bytes.h"

namespace barempi::host {

/// Reads no more than it takes to tell that the file is too large. Throws a Problem.
std::vector<std::byte> read_text_file(const std::string& path);

/// Calls `take` with each line, however an editor has saved it, and with its place as FILE:LINE. A
/// Problem that `take` throws gets that place in front. `kind` is like "a hostfile".
void for_each_line(const std::string& path, Bytes content, std::string_view kind,
                   const std::function<void(std::string_view, const std::string&)>& take);

/// Splits a line of names and settings at white space, except around `=` and `:`. `#` starts a
/// comment.
Words setting_words(std::string_view line);

} // namespace barempi::host
