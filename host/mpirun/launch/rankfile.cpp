#include "host/mpirun/launch/rankfile.h"

#include "host/common/text_lines.h"
#include "libwire/messages.h"

#include <map>
#include <set>

namespace barempi::host {
namespace {

/// Takes [SOCKET:]CORES, where CORES is `*` or a list of numbers and ranges.
std::optional<NumberRange> parse_slot_list(std::string text) {
    if (const size_t colon = text.find(':'); colon != std::string::npos) {
        if (!text.starts_with("0:") || colon != text.rfind(':')) {
            throw Problem(status::usage,
                          "slot={} is not on socket 0; number a node's cores without sockets",
                          text);
        }
        text.erase(0, colon + 1);
    }
    if (text == "*") {
        return std::nullopt;
    }
    std::set<unsigned> cores;
    for (const std::string& part : split(text, ',')) {
        const NumberRange range = parse_range(part, sys::max_cores - 1);
        for (unsigned core = range.first; core <= range.last; core++) {
            cores.insert(core);
        }
    }
    if (cores.empty() || *cores.rbegin() - *cores.begin() + 1 != cores.size()) {
        throw Problem(status::usage, "slot={} is not one run of cores, which a rank must have",
                      text);
    }
    return NumberRange{*cores.begin(), *cores.rbegin()};
}

class RankfileReader {
  public:
    explicit RankfileReader(const Resolver& resolver) : resolver_(resolver) {}

    void add(std::string_view text, const std::string& place) {
        const Words words = setting_words(lower_case(text));
        if (words.empty()) {
            return;
        }
        if (words.size() != 3 || words[0] != "rank" || words[1].find('=') == std::string::npos ||
            !(words[2].starts_with("slot=") || words[2].starts_with("slots="))) {
            throw Problem(status::usage, "write each line as: rank N=HOST slot=CORES");
        }
        auto value_of = [](const std::string& word) { return word.substr(word.find('=') + 1); };
        const unsigned rank = parse_number(words[1].substr(0, words[1].find('=')), 0,
                                           wire::max_nodes * formats::most_ranks_per_node - 1);
        RankfileLine line{place, {}, 0, parse_slot_list(value_of(words[2]))};
        if (const std::string name = value_of(words[1]); name.starts_with("+n")) {
            line.node = parse_number(name.substr(2), 0, wire::max_nodes - 1);
        } else {
            line.host = host_named(name.substr(name.find('@') + 1));
        }
        if (const auto [known, is_new] = lines_.emplace(rank, line); !is_new) {
            throw Problem(status::usage, "rank {} is placed at {} already", rank,
                          known->second.place);
        }
    }

    std::vector<RankfileLine> finish(const std::string& path) const {
        std::vector<RankfileLine> lines;
        while (lines.empty() || lines.size() < lines_.size()) {
            const auto found = lines_.find(lines.size());
            if (found == lines_.end()) {
                throw Problem(status::usage, "{} has no line for rank {}", path, lines.size());
            }
            lines.push_back(found->second);
        }
        return lines;
    }

  private:
    const Host& host_named(const std::string& name) {
        if (!hosts_.contains(name)) {
            if (hosts_.size() == wire::max_nodes) {
                throw Problem(status::usage, "there are more than 256 nodes, the limit for a job");
            }
            if (hosts_.emplace(name, parse_host(name, {}, resolver_)).first->second.slots) {
                throw Problem(status::usage, "\"{}\" is neither HOST nor HOST:PORT", name);
            }
        }
        return hosts_.at(name);
    }

    const Resolver& resolver_;
    std::map<unsigned, RankfileLine> lines_;
    std::map<std::string, Host> hosts_; // So that each name is looked up once.
};

} // namespace

std::vector<RankfileLine> parse_rankfile(const std::string& path, Bytes content,
                                         const Resolver& resolver) {
    RankfileReader reader(resolver);
    for_each_line(path, content, "a rankfile", std::bind_front(&RankfileReader::add, &reader));
    return reader.finish(path);
}

std::vector<Host> hosts_of(const std::vector<RankfileLine>& lines) {
    std::vector<Host> hosts;
    for (const RankfileLine& line : lines) {
        if (line.host && std::ranges::count(hosts, line.host->address, &Host::address) == 0) {
            hosts.push_back(*line.host);
        }
    }
    return hosts;
}

} // namespace barempi::host
