#include "server/mpiproxy/proxy.h"

#include "sys_arch.h"

namespace barempi::proxy {
namespace {

/// Those that have neither the job nor a claim.
constexpr ptrdiff_t most_spare_clients = ClaimQueue::most_claims;
constexpr Nanoseconds idle_client_timeout = 60 * second;
constexpr Nanoseconds leaving_client_timeout = 5 * second;

} // namespace

Proxy::Proxy(Settings settings, core::CoreClient& core, DatagramSender& network)
    : node_{std::move(settings), core, network}, responder_(node_.settings.key) {}

/// Whatever goes wrong in a client's job ends that job, and only that.
template <typename Work> void Proxy::work_for(wire::Session& session, Work work) {
    wire::Failed failed;
    try {
        work();
        return;
    } catch (const JobFailure& failure) {
        failed = failure.message();
    } catch (const std::bad_alloc&) {
        failed = {Reason::no_memory, "the proxy"};
    }
    if (job_ && &job_->session() == &session) {
        end_job("has failed: " + failed.detail);
    }
    tell(session, failed);
}

void Proxy::end_job(const std::string& how) {
    const std::string owner = job_->owner().description;
    job_.reset();
    node_.settings.note("the job of " + owner + " " + how + "\n");
}

void Proxy::receive(UdpAddress from, Bytes datagram, Nanoseconds now) {
    if (load<uint8_t>(datagram) == wire::PacketHeader::our_magic) {
        receive_keyed(from, datagram, now);
    } else if (node_.settings.classic) {
        receive_classic(from, datagram);
    }
}

void Proxy::receive_keyed(UdpAddress from, Bytes datagram, Nanoseconds now) {
    using wire::PacketType;
    const auto header = load<wire::PacketHeader>(datagram);
    if (!header || header->type == PacketType::other_version) {
        return;
    }
    if (header->version != wire::protocol_version) {
        node_.network.send(from, bytes_of(wire::PacketHeader{.type = PacketType::other_version,
                                                             .id = header->id}));
        return;
    }
    if (header->type == PacketType::peer) {
        if (job_) {
            work_for(job_->session(), [&] { job_->receive_from_peer(datagram, now); });
        }
        return;
    }

    auto client = std::ranges::find(clients_, header->id,
                                    [](const Client& each) { return each.session.id(); });
    const bool known = client != clients_.end();
    if (header->type == PacketType::hello) {
        if (auto session = responder_.answer(datagram, known ? &client->session : nullptr, from,
                                             node_.network, now)) {
            admit(std::move(*session));
        }
    } else if (header->type == PacketType::sealed && !known) {
        responder_.disown(header->id, from, node_.network);
    } else if (header->type == PacketType::sealed && client->session.receive(datagram, now)) {
        while (auto bytes = client->session.link().next_message()) {
            work_for(client->session, [&] {
                auto message = formats::decode<wire::ToNode>(*bytes);
                if (!message) {
                    throw JobFailure(Reason::other, "the request is malformed");
                }
                take(*client, std::move(*message), now);
            });
        }
    }
}

void Proxy::admit(wire::Session session) {
    auto is_spare = [&](const Client& each) {
        return !holds_job(each) && !claims_.has(each.session);
    };
    if (std::ranges::count_if(clients_, is_spare) >= most_spare_clients) {
        clients_.erase(std::ranges::find_if(clients_, is_spare));
    }
    const wire::Welcome greeting = welcome();
    clients_.push_back({std::move(session)});
    clients_.back().environment.add(node_.settings.environment);
    tell(clients_.back().session, greeting);
}

wire::Welcome Proxy::welcome() {
    const core::Resources resources = node_.core.resources();
    wire::Welcome message{.name = node_.settings.name,
                          .board = node_.settings.board,
                          .release = BAREMPI_VERSION,
                          .elf_machine = sys::arch::elf_machine,
                          .cores = resources.cores,
                          .total_memory = resources.total_memory,
                          .free_memory = resources.free_memory,
                          .cache_memory = node_.cache.size(),
                          .programs = {},
                          .owner = job_ ? job_->owner() : wire::Owner{},
                          .whole_cores = resources.whole_cores,
                          .numa_nodes = resources.numa_nodes,
                          .card = node_.settings.card,
                          .megabits = node_.settings.megabits};
    for (const auto& [name, frame] : node_.settings.programs) {
        message.programs.push_back(name);
    }
    if (classic_) {
        message.owner.description = "a classic client at " + to_string(classic_->client());
    }
    return message;
}

void Proxy::take(Client& client, wire::ToNode message, Nanoseconds now) {
    std::visit(
        [&]<typename Message>(Message& request) {
            if constexpr (std::is_same_v<Message, wire::Exec>) {
                exec(client, std::move(request), now);
            } else if constexpr (std::is_same_v<Message, wire::Terminate>) {
                if (holds_job(client)) {
                    work_for(client.session, [&] {
                        job_->flush_output(now);
                        end_job("is over");
                    });
                }
                claims_.remove(client.session);
                tell(client.session, wire::Terminated{});
                client.leaving = true;
            } else if constexpr (std::is_same_v<Message, wire::ReadLog>) {
                tell(client.session, wire::Log{node_.settings.read_log()});
            } else if constexpr (std::is_same_v<Message, wire::Environment>) {
                client.environment.add(request.entries);
            } else if constexpr (std::is_same_v<Message, wire::Claim>) {
                claim(client, std::move(request));
            } else if (holds_job(client)) {
                // A client that has lost the job has been told so, and its requests are dropped.
                if constexpr (requires { job_->take(request, now); }) {
                    job_->take(request, now);
                } else {
                    job_->take(request);
                }
            }
        },
        message);
}

void Proxy::claim(Client& client, wire::Claim request) {
    if (job_ && request.replaces == job_->owner().job_id) {
        replace_job(request.owner);
    }
    claims_.take(client.session, std::move(request));
}

void Proxy::replace_job(const wire::Owner& successor) {
    tell(job_->session(), wire::Failed{Reason::replaced, successor.description});
    std::ranges::find_if(clients_, [&](const Client& each) { return holds_job(each); })->leaving =
        true;
    end_job("is replaced");
}

/// An idle node takes any job, even one that has no grant: --force and spawns do not queue.
void Proxy::exec(Client& client, wire::Exec request, Nanoseconds now) {
    claims_.remove(client.session);
    for (wire::Program& program : request.programs) {
        client.environment.complete(program);
    }
    if (holds_job(client) && request.owner.job_id == job_->owner().job_id) {
        job_->extend(std::move(request));
        return;
    }
    if (job_) {
        if (request.replaces != job_->owner().job_id) {
            throw JobFailure(Reason::busy, job_->owner().description);
        }
        replace_job(request.owner);
    }
    // Anyone can start a classic job, so one must not keep the key's holders out.
    classic_.reset();
    node_.settings.note("a job of " + request.owner.description + " begins\n");
    job_ = std::make_unique<Job>(node_, client.session, std::move(request), now);
}

void Proxy::receive_classic(UdpAddress from, Bytes datagram) {
    const auto request = classic::parse(datagram);
    if (!request) {
        return;
    }
    if (request->header.operation == classic::Operation::exec && !job_ &&
        !(classic_ && classic_->is_continued_by(from, *request))) {
        classic_.reset();
        try {
            classic_ = std::make_unique<ClassicJob>(node_, from);
        } catch (const JobFailure&) {
            node_.settings.log("there is no memory for a classic job\n");
        }
    }
    if (classic_ && classic_->client() == from) {
        classic_->take(*request);
    } else {
        classic::refuse(node_.network, from, request->header);
    }
}

bool Proxy::is_gone(const Client& client, Nanoseconds now) const {
    const wire::Link& link = client.session.link();
    if (client.leaving) {
        // A client that misses its last messages learns from `no_session` that its job is over.
        return link.backlog() == 0 || link.silence(now) > leaving_client_timeout;
    }
    const Nanoseconds timeout = holds_job(client) ? job_->link_timeout() : idle_client_timeout;
    return link.broken() || (timeout != 0 && link.silence(now) > timeout);
}

Nanoseconds Proxy::step(Nanoseconds now) {
    clients_.remove_if([&](const Client& client) {
        const bool gone = is_gone(client, now);
        if (gone && holds_job(client)) {
            node_.settings.log("ended the job of " + job_->owner().description +
                               ", which is silent\n");
            job_.reset();
        }
        if (gone) {
            claims_.remove(client.session);
        }
        return gone;
    });

    Nanoseconds deadline = never;
    if (job_) {
        work_for(job_->session(), [&] { deadline = job_->step(now); });
    }
    if (classic_) {
        deadline = classic_->step(now);
        if (classic_->is_over()) {
            classic_.reset();
        }
    }
    claims_.update(job_ ? &job_->owner() : nullptr, now);
    for (Client& client : clients_) {
        deadline = std::min(deadline, client.session.transmit(node_.network, now));
    }
    return deadline;
}

channel::Doorbell* Proxy::bell() const {
    return job_ ? &job_->bell() : classic_ ? &classic_->bell() : nullptr;
}

} // namespace barempi::proxy
