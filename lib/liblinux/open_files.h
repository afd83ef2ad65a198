// The open files whose position the process keeps itself: cached files, which the proxy reads, and
// generated ones, whose text is in the process's memory. They cannot be written.
#pragma once

#include "libformats/files.h"

namespace barempi::liblinux::open_files {

// These two return the new file's place, or a negated errno.

int64_t open_cached(int32_t number, const formats::CachedFacts& facts);
/// The file takes over `text`, which is a mapping of `room` bytes.
int64_t open_generated(const formats::FileFacts& facts, Bytes text, uint64_t room);
void close(int32_t place);

formats::FileFacts facts_of(int32_t place);
/// Reads at `offset`, or at the file's position if that is -1.
int64_t read(int32_t place, MutableBytes out, int64_t offset);
/// Reads the next whole entries of a folder.
int64_t list(int32_t place, MutableBytes out);
int64_t seek(int32_t place, int64_t offset, int whence);

} // namespace barempi::liblinux::open_files
