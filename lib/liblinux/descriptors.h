// A process's table of descriptors.
#pragma once

#include "libbase/result.h"
#include "liblinux/open_file.h"

namespace barempi::liblinux {

FileRef file_at(int number);
/// Gives a file the lowest free number from `lowest` on. Returns that, or a negated errno.
int64_t add_descriptor(FileRef file, bool close_on_exec, int lowest = 0);

void open_standard_streams(Task& task);
/// Gives a new process the caller's descriptors and working directory.
void share_files_with(Task& child);
void close_all_files(Task& task);
void close_files_for_exec();

/// Opens a path as `openat` does, without giving it a descriptor.
Result<FileRef, int64_t> open_path(int directory, const char* path, int flags, int mode = 0);

} // namespace barempi::liblinux
