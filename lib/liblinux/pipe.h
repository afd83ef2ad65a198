// A pipe between the processes of one rank. It lies in their shared heap, under the family's lock.
#pragma once

#include "liblinux/linux.h"

namespace barempi::liblinux {

class Pipe {
  public:
    static constexpr size_t capacity = 64 * kib;

    /// Returns a pipe with both ends open, or null if there is no memory.
    static Pipe* make();
    explicit Pipe(MutableBytes ring) : ring_(ring) {}
    /// The pipe is gone with its second end.
    void close(bool is_writer);

    int64_t read(MutableBytes out, bool blocks);
    int64_t write(Bytes bytes, bool blocks);
    /// What `poll` reports for one end.
    int events(bool is_writer) const;
    size_t size() const { return size_; }

  private:
    Answer try_read(MutableBytes out);
    Answer try_write(Bytes bytes, size_t least);

    MutableBytes ring_;
    size_t begin_ = 0;
    size_t size_ = 0;
    bool has_reader_ = true;
    bool has_writer_ = true;
};

} // namespace barempi::liblinux
