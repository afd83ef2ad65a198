#include "host/mpirun/debug/gdb_stub.h"

#include "libplatform/fault_signal.h"
#include "libwire/sodium.h"

#include <charconv>
#include <csignal>
#include <fmt/format.h>
#include <numeric>
#include <ranges>

namespace barempi::host {
namespace {

using Reason = HaltedThread::Reason;

constexpr size_t largest_packet = 0x8000;
constexpr std::string_view refusal = "E01";

/// gdb's numbers for Linux's signals, from 0 on.
constexpr std::array gdb_signals{0,   1,  2,  3,  4,  5,  6,  10, 8,  9,  30, 11, 31, 13, 14, 15,
                                 143, 20, 19, 17, 18, 21, 22, 16, 24, 25, 26, 27, 28, 23, 32, 12};

int to_gdb(int signal) {
    return signal >= 0 && signal < std::ssize(gdb_signals) ? gdb_signals[signal] : 143;
}

int from_gdb(uint64_t signal) {
    return static_cast<int>((std::ranges::find(gdb_signals, signal) - gdb_signals.begin()) %
                            std::ssize(gdb_signals));
}

std::string to_hex(std::string_view bytes) {
    std::string digits(2 * bytes.size(), '\0');
    sodium_bin2hex(digits.data(), digits.size() + 1, wire::raw(text_bytes(bytes)), bytes.size());
    return digits;
}

std::optional<std::vector<std::byte>> from_hex(std::string_view digits) {
    std::vector<std::byte> bytes(digits.size() / 2);
    if (!digits.empty() &&
        (bytes.empty() ||
         sodium_hex2bin(wire::raw(MutableBytes(bytes)), bytes.size(), digits.data(), digits.size(),
                        nullptr, nullptr, nullptr) != 0)) {
        return std::nullopt;
    }
    return bytes;
}

/// Takes a hexadecimal number and the separator after it. It is 0 if there is none, as in "-1".
uint64_t take_number(std::string_view& text) {
    uint64_t number = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number, 16).ptr;
    text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
    return number;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
    const bool has_it = text.starts_with(prefix);
    text.remove_prefix(has_it ? prefix.size() : 0);
    return has_it;
}

uint8_t checksum_of(std::string_view payload) {
    return std::accumulate(payload.begin(), payload.end(), 0);
}

/// The reply to a qXfer for OFFSET,LENGTH of an object.
std::string transfer(std::string_view object, std::string_view arguments) {
    object.remove_prefix(std::min(take_number(arguments), object.size()));
    const std::string_view part = object.substr(0, take_number(arguments));
    std::string reply = part.size() < object.size() ? "m" : "l";
    for (const char each : part) {
        const bool is_special = std::string_view("#$}*").find(each) != std::string_view::npos;
        reply += is_special ? std::string{'}', static_cast<char>(each ^ 0x20)} : std::string{each};
    }
    return reply;
}

} // namespace

GdbStub::GdbStub(HaltedRank rank, const Processor& processor)
    : probe_(rank.probe()), processor_(processor), rank_(std::move(rank)) {
    last_stop_ = describe_halt();
}

void GdbStub::send(std::string_view payload) {
    output_ += fmt::format("${}#{:02x}", payload, checksum_of(payload));
}

void GdbStub::receive(std::string_view bytes) {
    input_ += bytes;
    while (!input_.empty()) {
        if (input_[0] != '$') {
            if (input_[0] == '\3' && !rank_) {
                probe_.ask(wire::Debug::Kind::halt);
            }
            input_.erase(0, 1);
            continue;
        }
        const size_t end = input_.find('#');
        if (end == std::string::npos || end + 3 > input_.size()) {
            input_.resize(input_.size() > 2 * largest_packet ? 0 : input_.size());
            return;
        }
        const std::string whole = std::exchange(input_, input_.substr(end + 3));
        const std::string_view payload = std::string_view(whole).substr(1, end - 1);
        std::string_view sum = std::string_view(whole).substr(end + 1, 2);
        const bool is_sound = take_number(sum) == checksum_of(payload);
        output_ += !acknowledges_ ? "" : is_sound ? "+" : "-";
        if (const auto reply = is_sound ? answer(payload) : std::nullopt) {
            send(*reply);
        }
    }
}

/// An id of 0 means the selected thread.
HaltedThread* GdbStub::find_thread(uint64_t id) {
    const auto found =
        std::ranges::find(rank_->threads, id != 0 ? id : selected_, &HaltedThread::id);
    return found != rank_->threads.end() ? &*found : nullptr;
}

std::optional<std::string> GdbStub::answer(std::string_view packet) {
    if (packet == "k" || packet.starts_with("vKill") || packet.starts_with('D')) {
        farewell_ = packet[0] == 'D' ? Farewell::detach : Farewell::kill;
        return packet == "k" ? std::nullopt : std::optional("OK");
    }
    if (packet == "?") {
        return last_stop_;
    }
    if (!rank_) {
        return std::string(refusal);
    }
    if (take_prefix(packet, "vCont;")) {
        return resume(packet) ? std::nullopt : std::optional(std::string(refusal));
    }
    if (const bool selects = take_prefix(packet, "Hg"); selects || take_prefix(packet, "T")) {
        const HaltedThread* thread = find_thread(take_number(packet));
        selected_ = thread && selects ? thread->id : selected_;
        return std::string(thread ? "OK" : refusal);
    }
    if (packet == "g") {
        HaltedThread* thread = find_thread(0);
        return thread ? to_hex(Processor::pack(processor_.for_gdb(*thread))) : std::string(refusal);
    }
    if (take_prefix(packet, "G")) {
        return write_registers(packet);
    }
    if (const bool writes = take_prefix(packet, "M"); writes || take_prefix(packet, "m")) {
        return access_memory(packet, writes);
    }
    return answer_query(packet);
}

/// The empty reply says that a packet is not supported.
std::string GdbStub::answer_query(std::string_view packet) {
    if (packet.starts_with("qSupported")) {
        return fmt::format("PacketSize={:x};QStartNoAckMode+;qXfer:auxv:read+;qXfer:threads:read+;"
                           "swbreak+;vContSupported+",
                           largest_packet);
    }
    if (take_prefix(packet, "qXfer:auxv:read::")) {
        return transfer(rank_->auxiliary_vector(), packet);
    }
    if (take_prefix(packet, "qXfer:threads:read::")) {
        std::string list = "<threads>";
        for (const HaltedThread& thread : rank_->threads) {
            list += fmt::format(R"(<thread id="{:x}"/>)", thread.id);
        }
        return transfer(list + "</threads>", packet);
    }
    acknowledges_ &= packet != "QStartNoAckMode";
    return packet == "QStartNoAckMode" || packet.starts_with("Hc") ? "OK"
           : packet == "vCont?"                                    ? "vCont;c;C;s;S"
           : packet == "qC"                  ? fmt::format("QC{:x}", selected_)
           : packet.starts_with("qAttached") ? "0"
                                             : "";
}

std::string GdbStub::write_registers(std::string_view digits) {
    HaltedThread* thread = find_thread(0);
    const auto bytes = from_hex(digits);
    if (!thread || !bytes || thread->is_in_call != 0) {
        return std::string(refusal);
    }
    Bytes rest = *bytes;
    for (const auto& [size, place] : processor_.for_gdb(*thread)) {
        if (rest.size() < size) {
            break;
        }
        put(place, std::exchange(rest, rest.subspan(size)).first(place.size()));
    }
    return "OK";
}

std::string GdbStub::access_memory(std::string_view arguments, bool writes) {
    const uint64_t address = take_number(arguments);
    const uint64_t size = take_number(arguments);
    if (!writes) {
        const std::string data = probe_.read(address, std::min(size, largest_packet / 2));
        return data.empty() ? std::string(refusal) : to_hex(data);
    }
    const auto data = from_hex(arguments);
    return std::string(data && data->size() == size && rank_->write(address, *data) ? "OK"
                                                                                    : refusal);
}

/// A thread in a Linux call is shown at the instruction after it, so its step ends right there.
void GdbStub::prepare_step(HaltedThread& thread) {
    const uint64_t here = thread.registers.instruction;
    const std::vector<uint64_t> next =
        thread.is_in_call != 0
            ? std::vector{here}
            : processor_.successors(thread.registers, text_bytes(probe_.read(here, 4)));
    stepping_ = thread.id;
    thread.registers.flags |= next.empty() ? processor_.step_flag : 0;
    for (const uint64_t address : next) {
        const std::string original = probe_.read(address, processor_.breakpoint.size());
        if (original.size() == processor_.breakpoint.size() && original != processor_.breakpoint &&
            rank_->write(address, text_bytes(processor_.breakpoint))) {
            step_breakpoints_[address] = original;
        }
    }
}

/// Each thread takes the first action that names it or names none, and stays if there is none.
bool GdbStub::resume(std::string_view actions) {
    for (HaltedThread& thread : rank_->threads) {
        thread.stays = 1;
    }
    for (const auto part : std::views::split(actions, ';')) {
        std::string_view action(part.begin(), part.end());
        const char kind = action.empty() ? '\0' : action[0];
        if (std::string_view("cCsS").find(kind) == std::string_view::npos) {
            continue;
        }
        action.remove_prefix(1);
        const int signal = from_gdb(take_number(action));
        const uint64_t id = take_number(action);
        for (HaltedThread& thread : rank_->threads) {
            if (thread.stays != 0 && (id == 0 || id == thread.id)) {
                thread.stays = 0;
                thread.signal = signal != 0 ? signal : thread.signal;
                if (kind == 's' || kind == 'S') {
                    prepare_step(thread);
                }
            }
        }
    }
    if (std::ranges::all_of(rank_->threads, &HaltedThread::stays)) {
        return false;
    }
    std::exchange(rank_, std::nullopt)->resume();
    return true;
}

/// It tells of one thread. Another that is at a breakpoint will meet that again when it goes on.
std::string GdbStub::describe_halt() {
    const auto urgency = [&](const HaltedThread& thread) {
        const bool is_ours = step_breakpoints_.contains(thread.registers.instruction);
        return thread.reason == Reason::crash                             ? 4
               : thread.id == stepping_ && thread.reason != Reason::asked ? 3
               : thread.reason == Reason::breakpoint && !is_ours          ? 2
               : thread.id == (stepping_ != 0 ? stepping_ : selected_)    ? 1
                                                                          : 0;
    };
    if (rank_->threads.empty()) {
        return "X09";
    }
    const bool has_trapped = std::ranges::any_of(
        rank_->threads, [](const auto& each) { return each.reason != Reason::asked; });
    const HaltedThread& told = *std::ranges::max_element(rank_->threads, {}, urgency);
    const bool is_breakpoint = told.reason == Reason::breakpoint &&
                               !step_breakpoints_.contains(told.registers.instruction);
    const int signal = told.reason == Reason::crash        ? told.signal
                       : has_trapped || last_stop_.empty() ? SIGTRAP
                                                           : SIGINT;
    selected_ = told.id;
    for (HaltedThread& thread : rank_->threads) {
        if (thread.reason != Reason::crash || &thread == &told) {
            thread.reason = Reason::asked; // If it stays, it is not to be told of again.
            thread.signal = 0;
        }
    }
    return fmt::format("T{:02x}thread:{:x};{}", to_gdb(signal), selected_,
                       is_breakpoint ? "swbreak:;" : "");
}

void GdbStub::note_halt(HaltedRank rank) {
    rank_ = std::move(rank);
    send(last_stop_ = describe_halt());
    for (const auto& [address, original] : std::exchange(step_breakpoints_, {})) {
        rank_->write(address, text_bytes(original));
    }
    stepping_ = 0;
}

void GdbStub::note_ending(const sys::Ending& ending) {
    last_stop_ = ending.cause == sys::Cause::exited
                     ? fmt::format("W{:02x}", ending.code & 0xff)
                     : fmt::format("X{:02x}", to_gdb(sys::signal_for(ending)));
    if (!std::exchange(rank_, std::nullopt)) {
        send(last_stop_);
    }
}

} // namespace barempi::host
