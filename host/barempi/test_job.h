// A job of the self-test (host/selftest), which mpirun runs in the background.
#pragma once

#include "host/barempi/survey.h"
#include "libposix/child.h"

#include <list>
#include <map>

namespace barempi::host {

class TestJob {
  public:
    struct Figure {
        double value;
        Nanoseconds arrival;
    };

    /// On one node it has a rank for each core, and on two nodes one on each.
    TestJob(std::span<const Survey::Answer> nodes, const std::string& key_file,
            Nanoseconds duration);
    /// Waits for the end of all.
    static void finish(std::list<TestJob>& jobs);

    /// Why the job has failed, or nothing.
    const std::string& trouble() const { return trouble_; }
    /// Each line of the self-test's output is a name and a number. Throws if there was no such
    /// line.
    const Figure& operator[](const std::string& name) const { return figures_.at(name); }

  private:
    void read();

    std::vector<posix::Descriptor> hostfiles_;
    posix::Descriptor output_;
    std::optional<posix::Child> mpirun_;
    std::string unfinished_;
    std::map<std::string, Figure> figures_;
    std::string trouble_;
};

} // namespace barempi::host
