// The core server: the first process, and the only one that the kernel lets make others. It starts
// the proxy from the boot archive, and then serves the proxy's CoreClient.
#include "libbase/text.h"
#include "libchannel/kernel_bell.h"
#include "libcore/archive.h"
#include "server/core/ranks.h"

namespace barempi::core {
namespace {

namespace kernel = sys::kernel;

/// The kernel answers the end of this process with a panic, and so with a reboot.
template <typename... Parts> [[noreturn]] void die(const Parts&... parts) {
    kernel::log(Text("core: ", parts..., "\n").view());
    kernel::exit(sys::Cause::exited, 1);
}

Image image_from(const Archive& archive, std::string_view name, Range allowed) {
    auto image = Image::parse(archive.find(name).value_or(Bytes{}), allowed);
    if (!image) {
        die("the boot archive has no ", name, " for this board");
    }
    return *image;
}

Process load_proxy(const Archive& archive, uint64_t archive_size, const Image& liblinux) {
    using namespace std::string_view_literals;
    const Range link{sys::layout::core_link, sys::layout::core_link + sizeof(CoreLink)};
    const uint64_t files = sys::layout::archive.begin;
    const std::array loans{
        Loan{link, sys::Access::read_write},
        Loan{{files, files + align_up(archive_size, sys::page_size)}, sys::Access::read}};
    if (kernel::map(sys::SpaceId::self, link, sys::Access::read_write) != sys::Error::none) {
        die("too little memory to boot");
    }
    // Chunks in glibc's per-thread cache count as used, and would keep the heap from shrinking.
    const auto strings = "mpiproxy\0GLIBC_TUNABLES=glibc.malloc.tcache_count=0\0"sv;
    auto proxy =
        Process::load({.image = image_from(archive, archive_file::proxy, sys::layout::program),
                       .liblinux = liblinux,
                       .priority = sys::Priority::server,
                       .cores = {},
                       .strings = text_bytes(strings),
                       .argument_count = 1,
                       .stack_size = 256 * kib,
                       .loans = loans});
    if (!proxy) {
        die("too little memory to boot");
    }
    return std::move(*proxy);
}

class Server {
  public:
    Server(const Process& proxy, const Image& liblinux)
        : proxy_(proxy), arena_(proxy.space()), ranks_(arena_, liblinux) {}

    [[noreturn]] void run() {
        const auto& stopped = kernel::info().stopped_spaces;
        for (uint32_t seen = 0;;) {
            // Acquire: pairs with the kernel's `announce`.
            if (const uint32_t count = stopped.load(std::memory_order_acquire); count != seen) {
                seen = count;
                check_proxy();
                channel::ring_and_wake(link_.ending_bell, 0);
            }
            link_.request_bell.take_pending([&](unsigned) { answer(); });
            link_.request_bell.sleep_unless_pending([&] {
                const std::array<sys::WaitWord, 2> words{
                    {{&link_.request_bell.word(), channel::Doorbell::asleep}, {&stopped, seen}}};
                kernel::wait_any(words, never);
            });
        }
    }

  private:
    void check_proxy() const {
        if (const sys::Ending ending = proxy_.ending(); ending.cause != sys::Cause::running) {
            die("mpiproxy has stopped: cause ", static_cast<unsigned>(ending.cause), ", code ",
                static_cast<unsigned>(ending.code), ", instruction ", Hex{ending.instruction},
                ", address ", Hex{ending.address});
        }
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
        case Request::Kind::map_device:
            return arena_.map_device(request.range);
        case Request::Kind::release:
            return {release(request.range.begin)};
        case Request::Kind::load:
            return {ranks_.load(request.slot, request.load)};
        case Request::Kind::start:
            return {ranks_.start(request.slot)};
        case Request::Kind::stop:
            return {ranks_.stop(request.slot)};
        case Request::Kind::destroy:
            return {ranks_.destroy(request.slot)};
        case Request::Kind::next_ending:
            return ranks_.next_ending();
        }
        return {Failure::invalid};
    }

    Failure release(uint64_t address) {
        auto allocation = arena_.find({address, address});
        if (!allocation || ranks_.borrow_from(*allocation)) {
            return Failure::invalid;
        }
        arena_.release(*allocation);
        return Failure::none;
    }

    const Process& proxy_;
    CoreLink& link_ = CoreLink::mapped();
    channel::Endpoint client_ = link_.server();
    SharedArena arena_;
    Ranks ranks_;
};

} // namespace

extern "C" [[noreturn]] void core_start() {
    const uint64_t archive_size = kernel::info().archive_size;
    auto archive = Archive::open({pointer_to(sys::layout::archive.begin), archive_size});
    if (!archive) {
        die("the boot archive is damaged, or from another release; write the image again");
    }
    const Image liblinux = image_from(*archive, archive_file::liblinux, sys::layout::liblinux);
    const Process proxy = load_proxy(*archive, archive_size, liblinux);
    proxy.start();
    Server(proxy, liblinux).run();
}

} // namespace barempi::core
