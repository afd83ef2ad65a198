#include "host/mpirun/profile/trace.h"

#include "libbase/printable.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <list>

namespace barempi::host {
namespace {

using formats::launcher::ClockReading;
using formats::launcher::Event;

int64_t difference(Nanoseconds later, Nanoseconds earlier) {
    return static_cast<int64_t>(later - earlier);
}

/// Converts a node's time to mpirun's. It interpolates between the most exact clock readings that
/// the node's ranks took at their start and at their end.
struct NodeClock {
    ClockReading first{.error = never}, last{.error = never};

    void improve(const formats::launcher::Summary& rank) {
        first = std::ranges::min(first, rank.first_reading, {}, &ClockReading::error);
        last = std::ranges::min(last, rank.last_reading, {}, &ClockReading::error);
    }

    Nanoseconds error() const { return std::max(first.error, last.error); }

    /// Drift is corrected only over a long span, since over a short one the readings' errors would
    /// outweigh it.
    Nanoseconds operator()(Nanoseconds time) const {
        const int64_t span = difference(last.node, first.node);
        const double rate = span / 1000 > static_cast<int64_t>(error()) && span > 0
                                ? static_cast<double>(difference(last.host, first.host)) / span
                                : 1;
        return first.host + std::llround(rate * static_cast<double>(difference(time, first.node)));
    }
};

class TraceWriter {
  public:
    TraceWriter(const Recordings& recordings, const DraftFile& file)
        : recordings_(recordings), file_(file) {
        for (const auto& [process, rank] : recordings.ranks) {
            clocks_[rank.node].improve(rank.summary);
        }
        for (const auto& [process, rank] : recordings.ranks) {
            zero_ = std::min(zero_, clocks_[rank.node](rank.summary.began));
        }
    }

    void write() {
        Nanoseconds error = 0;
        for (const auto& [node, clock] : clocks_) {
            error = clocks_.size() > 1 ? std::max(error, 2 * clock.error()) : 0;
        }
        print(R"({{"displayTimeUnit":"ns","otherData":{{"clock_error_ns":{}}},"traceEvents":[)",
              error);
        for (const auto& [process, rank] : recordings_.ranks) {
            describe(process, rank);
        }
        for (const Event::Kind kind : {Event::Kind::call, Event::Kind::send, Event::Kind::match}) {
            for (const auto& [process, rank] : recordings_.ranks) {
                for (const Event& event : rank.events) {
                    if (event.kind == kind) {
                        write(process, rank, event);
                    }
                }
            }
        }
        print("\n]}}\n");
        file_.write(text_bytes(text_));
    }

  private:
    /// Messages that have all this in common are matched in the order of their sending.
    using Lane = std::tuple<uint32_t, uint32_t, uint32_t, int32_t>; // From, to, context, tag.

    struct Arrow {
        uint64_t id;
        Nanoseconds start;
    };

    template <typename... Parts> void print(fmt::format_string<Parts...> format, Parts&&... parts) {
        fmt::format_to(std::back_inserter(text_), format, std::forward<Parts>(parts)...);
        if (text_.size() > mib) {
            file_.write(text_bytes(std::exchange(text_, {})));
        }
    }

    static double microseconds(Nanoseconds time) { return static_cast<double>(time) / microsecond; }

    /// Writes the start of an event. The caller adds any further fields, and the closing brace.
    void open(char phase, std::string_view name, uint32_t process, unsigned thread,
              Nanoseconds time) {
        print("{}\n", std::exchange(comma_, ","));
        print(R"({{"ph":"{}","name":{:?},"pid":{},"tid":{},"ts":{:.3f})", phase, printable(name),
              track(process, 0), track(process, thread), microseconds(time - zero_));
    }

    /// Returns the id of a thread's track. Perfetto takes these for Linux's ids, so none may be 0,
    /// and no two threads may share one.
    uint32_t track(uint32_t process, unsigned thread) {
        const auto next = static_cast<uint32_t>(recordings_.names.size() + threads_.size() + 1);
        return thread == 0 ? process + 1
                           : threads_.try_emplace({process, thread}, next).first->second;
    }

    void describe(uint32_t process, const Recording& rank) {
        for (const char* what : {"process_name", "thread_name"}) {
            open('M', what, process, 0, zero_);
            print(R"(,"args":{{"name":"{}"}}}})", recordings_.name_of(process));
        }
        if (rank.summary.dropped > 0) {
            const Nanoseconds end = clocks_[rank.node](rank.summary.ended);
            Nanoseconds begin = rank.summary.began;
            for (const Event& event : rank.events) {
                const bool is_call = event.kind == Event::Kind::call;
                begin = std::max(begin, event.time + (is_call ? event.amount : 0));
            }
            begin = clocks_[rank.node](begin);
            open('X', "dropped", process, 0, begin);
            print(R"(,"dur":{:.3f},"args":{{"events":{}}}}})", microseconds(end - begin),
                  rank.summary.dropped);
        }
    }

    void write(uint32_t process, const Recording& rank, const Event& event) {
        const NodeClock& clock = clocks_[rank.node];
        Nanoseconds time = clock(event.time);
        if (event.kind == Event::Kind::call) {
            const auto& calls = rank.summary.calls;
            open('X', event.subject < calls.size() ? calls[event.subject].name : "?", process,
                 event.thread, time);
            print(R"(,"dur":{:.3f}{}}})", microseconds(clock(event.time + event.amount) - time),
                  event.tag != 0 ? R"(,"args":{"unfinished":true})" : "");
            return;
        }
        const bool is_send = event.kind == Event::Kind::send;
        auto& lane = lanes_[{is_send ? process : event.subject, is_send ? event.subject : process,
                             event.context, event.tag}];
        std::optional<Arrow> arrow;
        if (is_send) {
            arrow = lane.emplace_back(Arrow{++arrows_, time});
        } else if (!lane.empty()) {
            arrow = lane.front();
            lane.pop_front();
            // The clocks' error could put a receive before its send, and Perfetto would drop that
            // arrow.
            time = std::max(time, arrow->start + 1);
        }
        open('X', is_send ? "send" : "receive", process, event.thread, time);
        if (arrow) {
            print(R"(,"bind_id":{},"flow_{}":true)", arrow->id, is_send ? "out" : "in");
        }
        print(R"(,"dur":0,"args":{{"{}":"{}","tag":{},"bytes":{}}}}})", is_send ? "to" : "from",
              recordings_.name_of(event.subject), event.tag, event.amount);
    }

    const Recordings& recordings_;
    const DraftFile& file_;
    std::map<uint16_t, NodeClock> clocks_;
    Nanoseconds zero_ = never;
    std::map<std::pair<uint32_t, unsigned>, uint32_t> threads_;
    std::map<Lane, std::list<Arrow>> lanes_;
    uint64_t arrows_ = 0;
    std::string text_;
    const char* comma_ = "";
};

} // namespace

void write_trace(const Recordings& recordings, const DraftFile& file) {
    TraceWriter(recordings, file).write();
}

} // namespace barempi::host
