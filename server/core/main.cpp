// The core server: the first process, and the only one that the kernel lets make others. It starts
// the proxy from the boot archive, serves its CoreClient, and starts it anew if it dies or stalls.
#include "libchannel/kernel_bell.h"
#include "server/core/proxy_process.h"
#include "server/core/ranks.h"

namespace barempi::core {
namespace {

namespace kernel = sys::kernel;

class Server {
  public:
    explicit Server(const image::Archive& archive)
        : liblinux_(image_from(archive, image::archive_file::liblinux, sys::layout::liblinux)),
          proxy_(archive, liblinux_), ranks_(arena_, liblinux_) {}

    [[noreturn]] void run() {
        const auto& stopped = kernel::info().stopped_spaces;
        restart_proxy();
        for (uint32_t seen = 0;;) {
            // Acquire: pairs with the kernel's `announce`.
            const uint32_t count = stopped.load(std::memory_order_acquire);
            const bool has_news = std::exchange(seen, count) != count;
            if ((has_news && proxy_.has_died()) || proxy_.has_stalled()) {
                restart_proxy();
            } else if (has_news) {
                channel::ring_and_wake(link_.ending_bell, 0);
            }
            // Once the new proxy is up, it has reset the network card, which can then no longer
            // write to the old proxy's buffers.
            if (proxy_.is_up()) {
                arena_.release_orphans();
            }
            link_.request_bell.take_pending([&](unsigned) { answer(); });
            link_.request_bell.sleep_unless_pending([&] {
                const std::array<sys::WaitWord, 2> words{
                    {{&link_.request_bell.word(), channel::Doorbell::asleep}, {&stopped, seen}}};
                kernel::wait_any(words, proxy_.next_check());
            });
        }
    }

  private:
    void restart_proxy() {
        ranks_.destroy_all();
        arena_.serve(proxy_.restart());
        client_ = link_.server();
    }

    void answer() {
        const Bytes record = client_.in.peek();
        if (auto request = load<CoreRequest>(record)) {
            (void)client_.in.pop(record);
            // This cannot fail, because the ring is empty between requests.
            (void)client_.out.push(bytes_of(serve(*request)));
            channel::ring_and_wake(link_.reply_bell, 0);
        }
    }

    CoreReply serve(const CoreRequest& request) {
        const RankSpace space{request.slot, request.space};
        switch (request.kind) {
        case CoreRequest::Kind::allocate:
            return arena_.allocate(request.range.size(), request.placement);
        case CoreRequest::Kind::reserve:
            return arena_.reserve(request.range.size());
        case CoreRequest::Kind::commit:
            return {arena_.commit(request.range)};
        case CoreRequest::Kind::map_device:
            return arena_.map_device(request.range);
        case CoreRequest::Kind::release:
            return release(request.range.begin, request.slot);
        case CoreRequest::Kind::measure:
            return ranks_.measure(request.load);
        case CoreRequest::Kind::load:
            return {ranks_.load(request.slot, request.load)};
        case CoreRequest::Kind::populate:
            return ranks_.populate(space);
        case CoreRequest::Kind::fork:
            return {ranks_.fork(space, request.parent, request.fork)};
        case CoreRequest::Kind::exec:
            return {ranks_.exec(space, request.parent, request.load)};
        case CoreRequest::Kind::join:
            return {ranks_.join(space)};
        case CoreRequest::Kind::lend:
            return {ranks_.lend(request.slot, request.range)};
        case CoreRequest::Kind::lend_file:
            return {ranks_.lend_file(space, request.range, request.address, request.access)};
        case CoreRequest::Kind::start:
            return {ranks_.start(space)};
        case CoreRequest::Kind::stop:
            return {ranks_.stop(request.slot)};
        case CoreRequest::Kind::destroy:
            return ranks_.destroy(request.slot);
        case CoreRequest::Kind::destroy_one:
            return ranks_.destroy(space);
        case CoreRequest::Kind::next_ending:
            return ranks_.next_ending();
        case CoreRequest::Kind::inspect:
            return {ranks_.inspect(space, request.thread, link_.inspected)};
        }
        return {Failure::invalid};
    }

    CoreReply release(uint64_t address, unsigned first_borrower) {
        auto allocation = arena_.find({address, address});
        if (!allocation || ranks_.borrow_from(*allocation)) {
            return {Failure::invalid};
        }
        const CoreReply reply = ranks_.recall(*allocation, first_borrower);
        if (!reply.is_unfinished) {
            arena_.release(*allocation);
        }
        return reply;
    }

    Image liblinux_;
    ProxyProcess proxy_;
    CoreLink& link_ = CoreLink::mapped();
    channel::Endpoint client_;
    SharedArena arena_;
    Ranks ranks_;
};

static_assert(sizeof(Server) <= 304 * kib, "it is on the stack, to which core.ld gives 336 KiB");

} // namespace

extern "C" [[noreturn]] void core_start() {
    auto archive =
        image::Archive::open({pointer_to(sys::layout::archive.begin), kernel::info().archive_size});
    if (!archive) {
        die("the boot archive is damaged, or from another release; write the image again");
    }
    Server(*archive).run();
}

} // namespace barempi::core
