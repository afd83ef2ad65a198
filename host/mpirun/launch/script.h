// A program that begins with `#!`. On a node the rank's program is then its interpreter.
#pragma once

#include "host/common/values.h"

namespace barempi::host {

/// Returns the interpreter and its argument, if it has one, or nothing if the file is no script.
/// Throws a Problem for a first line that Linux would not take as it is meant.
Words interpreter_of(const std::string& path);

} // namespace barempi::host
