// barempi check: runs the self-test on each node and between neighbours, and judges its figures.
#include "host/barempi/commands.h"
#include "host/barempi/node_choice.h"
#include "host/barempi/table.h"
#include "host/barempi/test_job.h"
#include "host/common/values.h"
#include "libbase/printable.h"

#include <cmath>

namespace barempi::host {
namespace {

class Check {
  public:
    Check(const NodeChoice& choice, Nanoseconds time) : key_file_(choice.key_file()), time_(time) {
        for (Survey::Answer& answer : Survey::take(choice.targets())) {
            if (!answer.facts) {
                findings_.push_back(
                    fmt::format("{} {}", answer.node.target().name, answer.trouble));
            } else if (!answer.facts->owner.description.empty()) {
                findings_.push_back(fmt::format("{} is not tested, since it runs the job of {}",
                                                answer.node.target().name,
                                                answer.facts->owner.description));
            } else {
                nodes_.push_back(std::move(answer));
            }
        }
    }

    int run() {
        describe_nodes();
        test_nodes();
        test_network();
        for (const std::string& finding : findings_) {
            fmt::print(stderr, "barempi: {}\n", printable(finding));
        }
        fmt::print("{}\n", findings_.empty() ? "All is well." : "Not all is well.");
        return findings_.empty() ? 0 : status::failed;
    }

  private:
    static void print(const std::vector<Words>& rows) {
        print_table(rows);
        fmt::print("{}", rows.size() > 1 ? "\n" : "");
        std::fflush(stdout);
    }

    /// Returns the cell for a test, and notes it if it has failed.
    std::string judge(const std::string& where, double errors, const char* what,
                      const std::string& measured) {
        if (errors != 0) {
            findings_.push_back(fmt::format("{}: {} {}", where, errors, what));
        }
        return (errors == 0 ? "ok, " : "FAILED, ") + measured;
    }

    void describe_nodes() {
        std::vector<Words> rows{{"HOST", "NAME", "BOARD", "VERSION", "CORES", "WHOLE", "NUMA",
                                 "MEMORY", "CARD", "LINK"}};
        for (const Survey::Answer& node : nodes_) {
            const wire::Welcome& facts = *node.facts;
            rows.push_back({node.node.target().name, facts.name, facts.board, facts.release,
                            std::to_string(facts.cores), std::to_string(facts.whole_cores),
                            std::to_string(facts.numa_nodes), size_text(facts.total_memory),
                            facts.card, link_text(facts)});
        }
        print(rows);
    }

    /// The two readings reach the host with delays that may differ, by a little on a quiet network.
    std::string judge_clocks(const std::string& name, const TestJob& job) {
        const double ours =
            static_cast<double>(job["clock_at_end"].arrival - job["clock_at_start"].arrival) /
            second;
        const double gain = job["clock_at_end"].value - job["clock_at_start"].value - ours;
        const std::string rate = fmt::format("{:+.2f}% against the host", 100 * gain / ours);
        if (std::abs(gain) > 0.01 * ours + 1) {
            findings_.push_back(fmt::format("{}: its clock runs at {}", name, rate));
            return "FAILED, " + rate;
        }
        return judge(name, job["clock_errors"].value,
                     "readings of the clock were before an earlier one", rate);
    }

    void test_nodes() {
        std::list<TestJob> jobs;
        for (const Survey::Answer& node : nodes_) {
            jobs.emplace_back(std::span(&node, 1), key_file_, time_ * 3 / 4);
        }
        TestJob::finish(jobs);
        std::vector<Words> rows{{"HOST", "MEMORY", "EACH CORE", "ORDERING", "CLOCKS"}};
        for (size_t index = 0; const TestJob& job : jobs) {
            const std::string& name = nodes_[index++].node.target().name;
            if (!job.trouble().empty()) {
                findings_.push_back(name + ": " + job.trouble());
                rows.push_back({name, "FAILED", "-", "-", "-"});
                continue;
            }
            rows.push_back(
                {name,
                 judge(name, job["memory_errors"].value,
                       "words of memory did not keep their values",
                       fmt::format("{} at {:.0f} MB/s",
                                   size_text(static_cast<uint64_t>(job["memory_bytes"].value)),
                                   job["memory_rate"].value / 1e6)),
                 judge(name, job["core_errors"].value, "computations had a wrong result",
                       fmt::format("{:.0f} to {:.0f} Mflop/s", job["slowest_core"].value / 1e6,
                                   job["fastest_core"].value / 1e6)),
                 judge(name, job["ordering_errors"].value,
                       "accesses to shared memory were out of order",
                       fmt::format("{:.0f} rounds", job["ordering_rounds"].value)),
                 judge_clocks(name, job)});
        }
        print(rows);
    }

    /// The pairs that share no node run together.
    void test_network() {
        std::map<size_t, Words> pairs;
        for (size_t parity = 0; parity < 2; parity++) {
            std::list<TestJob> jobs;
            for (size_t first = parity; first + 1 < nodes_.size(); first += 2) {
                jobs.emplace_back(std::span(nodes_).subspan(first, 2), key_file_, time_ / 12);
            }
            TestJob::finish(jobs);
            for (size_t first = parity; const TestJob& job : jobs) {
                pairs[first] = row_for_pair(nodes_[first].node.target().name,
                                            nodes_[first + 1].node.target().name, job);
                first += 2;
            }
        }
        std::vector<Words> rows{{"HOST", "NEIGHBOUR", "LATENCY", "DATA", "RESENT"}};
        for (const auto& [first, row] : pairs) {
            rows.push_back(row);
        }
        print(rows);
    }

    Words row_for_pair(const std::string& one, const std::string& other, const TestJob& job) {
        const std::string where = fmt::format("between {} and {}", one, other);
        if (!job.trouble().empty()) {
            findings_.push_back(where + ": " + job.trouble());
            return {one, other, "-", "FAILED", "-"};
        }
        return {one, other, fmt::format("{:.0f} us", job["latency"].value * 1e6),
                judge(where, job["network_errors"].value, "words arrived damaged",
                      fmt::format("{:.1f} MB/s", job["network_rate"].value / 1e6)),
                fmt::format("{:.0f} packets", job["resent_packets"].value)};
    }

    std::string key_file_;
    Nanoseconds time_;
    std::vector<Survey::Answer> nodes_;
    Words findings_;
};

} // namespace

int check_command(const Words& words) {
    Nanoseconds time = 60 * second;
    Flags flags("barempi check", "--hostfile FILE [FLAGS]",
                "Tests each idle node's memory, cores, ordering between cores and clocks, and the\n"
                "network between neighbours in the list. Prints what it finds and measures.");
    const NodeChoice choice(flags);
    flags.add("--time", "S", "About how long to take (60)",
              [&](auto& text) { time = std::max(parse_seconds(text), second); });
    return flags.parse_all(words) ? Check(choice, time).run() : 0;
}

} // namespace barempi::host
