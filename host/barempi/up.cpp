// barempi up: standing nodes in QEMU, for as long as the command runs.
#include "host/barempi/added_programs.h"
#include "host/barempi/commands.h"
#include "host/barempi/survey.h"
#include "host/common/draft_file.h"
#include "host/common/key_file.h"
#include "host/common/local_node.h"
#include "host/common/values.h"

#include <csignal>
#include <list>

namespace barempi::host {
namespace {

struct UpOptions {
    const Board* board = &Board::like_host();
    MachineOptions machine;
    std::string hostfile;
    std::optional<unsigned> port;
    uint32_t listen = posix::loopback;
    std::string key_file;
    bool classic = false;
    Words programs;
};

std::optional<UpOptions> parse(const Words& words) {
    UpOptions options;
    Flags flags(
        "barempi up", "[FLAGS]",
        "Boots nodes in QEMU and stays in the foreground. When every node answers, it writes the\n"
        "hostfile and prints \"ready\". The nodes' consoles go to standard error.");
    flags.add("-f,--hostfile", "FILE", "Where to write the list of nodes",
              [&](auto& text) { options.hostfile = text; });
    options.machine.add_flags(flags);
    flags.add("--board", "pc|arm64|rpi3", "The kind of node (that of this host's processor)",
              [&](auto& text) { options.board = &Board::named(text); });
    flags.add("--port", "P", "Node k listens on UDP P+k (free ones with --hostfile, else 6660)",
              [&](auto& text) { options.port = parse_number(text, 1, UINT16_MAX); });
    flags.add("--listen", "ADDRESS", "Where they listen (127.0.0.1)",
              [&](auto& text) { options.listen = posix::resolve(text); });
    flags.add("--key", "FILE", "Their key, made if it is missing (~/.config/barempi/key)",
              [&](auto& text) { options.key_file = text; });
    flags.add("--classic", "Also serve FreeNOS's protocol, which has no key", options.classic);
    flags.add("--add", "PROGRAM", "Put a program in their image",
              [&](auto& text) { options.programs.push_back(text); });
    if (!flags.parse_all(words)) {
        return std::nullopt;
    }
    options.machine = options.machine.settled(*options.board);
    if (!options.port && options.hostfile.empty()) {
        options.port = wire::default_port;
    }
    if (options.port.value_or(0) + options.machine.nodes - 1 > UINT16_MAX) {
        throw Problem(status::usage, "--port: the last node's port would be above 65535");
    }
    return options;
}

void write_hostfile(const std::string& path, const std::list<LocalNode>& nodes) {
    std::string text;
    for (const LocalNode& node : nodes) {
        text += fmt::format("{} port={}\n", ip_text(node.address().ip), node.address().port);
    }
    write_text_file(path, text);
}

class Cluster {
  public:
    explicit Cluster(UpOptions options) : options_(std::move(options)) {
        const wire::Key key = load_key(options_.key_file, true);
        BootImage image(*options_.board, key);
        add_programs(image, options_.programs);
        image.settings.classic = options_.classic;
        std::vector<NodeTarget> targets;
        for (unsigned index = 0; index < options_.machine.nodes; index++) {
            const auto port = static_cast<uint16_t>(options_.port ? *options_.port + index : 0);
            const LocalNode& node =
                nodes_.emplace_back(options_.machine, image, fmt::format("node{}", index),
                                    UdpAddress{options_.listen, port}, LocalNode::OnPanic::reboot);
            targets.push_back(
                {.name = node.name(), .address = node.address(), .key = key, .is_booting = true});
        }
        survey_.emplace(targets);
    }

    /// Runs until a signal comes, or the last node has stopped.
    int run() {
        while (std::ranges::any_of(nodes_,
                                   [](const LocalNode& node) { return node.console() >= 0; })) {
            const Nanoseconds deadline = survey_ ? await_boot() : never;
            std::vector<pollfd> sources{{signals_.get(), POLLIN, 0},
                                        {survey_ ? survey_->descriptor() : -1, POLLIN, 0}};
            for (const LocalNode& node : nodes_) {
                sources.push_back({node.console(), POLLIN, 0});
            }
            posix::wait_for(sources, deadline);
            if (posix::take_signal(signals_) != 0) {
                return 0;
            }
            for (size_t index = 2; LocalNode & node : nodes_) {
                if (sources[index++].revents != 0) {
                    show_console(node);
                }
            }
        }
        return status::failed;
    }

  private:
    Nanoseconds await_boot() {
        const Nanoseconds deadline = survey_->step();
        if (!survey_->is_done()) {
            return deadline;
        }
        for (const Survey::Answer& answer : survey_->answers()) {
            if (!answer.facts) {
                throw Problem(status::failed, "{} {}", answer.node.target().name, answer.trouble);
            }
        }
        survey_.reset();
        std::ranges::for_each(nodes_, &LocalNode::make_room_for_bursts);
        if (!options_.hostfile.empty()) {
            write_hostfile(options_.hostfile, nodes_);
        }
        std::puts("ready");
        std::fflush(stdout);
        return never;
    }

    void show_console(LocalNode& node) {
        for (const std::string& line : node.read_console()) {
            std::fprintf(stderr, "%s: %s\n", node.name().c_str(), line.c_str());
            // A node that panics while it boots would only reboot and panic again.
            if (survey_ && line.starts_with("kernel: panic")) {
                throw Problem(status::failed, "{} cannot boot; its console, above, says why",
                              node.name());
            }
        }
        if (const auto why = node.exit_reason(); why && survey_) {
            throw Problem(status::failed, "{}", *why);
        } else if (why && node.console() < 0) {
            std::fprintf(stderr, "barempi: %s\n", why->c_str());
        }
    }

    UpOptions options_;
    posix::Descriptor signals_ = posix::watch_signals({SIGINT, SIGTERM, SIGHUP});
    std::list<LocalNode> nodes_;
    // It asks the nodes for their facts, and is there only while they boot.
    std::optional<Survey> survey_;
};

} // namespace

int up_command(const Words& words) {
    auto options = parse(words);
    std::signal(SIGPIPE, SIG_IGN); // A script may stop reading once it has seen "ready".
    return options ? Cluster(std::move(*options)).run() : 0;
}

} // namespace barempi::host
