// Tables for the terminal.
#pragma once

#include "host/common/problem.h"
#include "libwire/messages.h"

namespace barempi::host {

/// The first row has the headings, and alone prints nothing.
void print_table(const std::vector<Words>& rows);
std::string link_text(const wire::Welcome& node);

} // namespace barempi::host
