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
    explicit Server(const Archive& archive)
        : liblinux_(image_from(archive, archive_file::liblinux, sys::layout::liblinux)),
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
            // The new driver has reset the card, which writes to the old one's buffers no more.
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
        if (auto request = load<Request>(record)) {
            (void)client_.in.pop(record);
            (void)client_.out.push(bytes_of(serve(*request))); // The ring is empty.
            channel::ring_and_wake(link_.reply_bell, 0);
        }
    }

    Reply serve(const Request& request) {
        switch (request.kind) {
        case Request::Kind::allocate:
            return arena_.allocate(request.range.size(), request.placement);
        case Request::Kind::reserve:
            return arena_.reserve(request.range.size());
        case Request::Kind::commit:
            return {arena_.commit(request.range)};
        case Request::Kind::map_device:
            return arena_.map_device(request.range);
        case Request::Kind::release:
            return release(request.range.begin, request.slot);
        case Request::Kind::measure:
            return ranks_.measure(request.load);
        case Request::Kind::load:
            return {ranks_.load(request.slot, request.load)};
        case Request::Kind::populate:
            return ranks_.populate(request.slot);
        case Request::Kind::lend:
            return {ranks_.lend(request.slot, request.range)};
        case Request::Kind::start:
            return {ranks_.start(request.slot)};
        case Request::Kind::stop:
            return {ranks_.stop(request.slot)};
        case Request::Kind::destroy:
            return ranks_.destroy(request.slot);
        case Request::Kind::next_ending:
            return ranks_.next_ending();
        case Request::Kind::inspect:
            return {ranks_.inspect(request.slot, request.thread, link_.inspected)};
        }
        return {Failure::invalid};
    }

    Reply release(uint64_t address, unsigned first_borrower) {
        auto allocation = arena_.find({address, address});
        if (!allocation || ranks_.borrow_from(*allocation)) {
            return {Failure::invalid};
        }
        const Reply reply = ranks_.recall(*allocation, first_borrower);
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

static_assert(sizeof(Server) <= 96 * kib, "it is on the stack, to which core.ld gives 128 KiB");

} // namespace

extern "C" [[noreturn]] void core_start() {
    auto archive =
        Archive::open({pointer_to(sys::layout::archive.begin), kernel::info().archive_size});
    if (!archive) {
        die("the boot archive is damaged, or from another release; write the image again");
    }
    Server(*archive).run();
}

} // namespace barempi::core
