#include "server/core/proxy_process.h"

#include <utility>

namespace barempi::core {
namespace {

namespace kernel = sys::kernel;

constexpr Range link_pages{sys::layout::core_link, sys::layout::core_link + sizeof(CoreLink)};

} // namespace

Image image_from(const image::Archive& archive, std::string_view name, Range allowed) {
    auto image = Image::parse(archive.find(name).value_or(Bytes{}), allowed);
    if (!image) {
        die("the boot archive has no ", name, " for this board");
    }
    return *image;
}

ProxyProcess::ProxyProcess(const image::Archive& archive, const Image& liblinux)
    : image_(image_from(archive, image::archive_file::proxy, sys::layout::program)),
      liblinux_(liblinux) {
    if (kernel::map(sys::SpaceId::self, link_pages, sys::Access::read_write) != sys::Error::none) {
        die("too little memory to boot");
    }
}

sys::SpaceId ProxyProcess::restart() {
    using namespace std::string_view_literals;
    process_.reset();
    std::ranges::fill(mutable_bytes_of(CoreLink::mapped()), std::byte{});
    checks_failed_ = 0;

    const uint64_t files = sys::layout::archive.begin;
    const uint64_t files_size = align_up(kernel::info().archive_size, sys::page_size);
    const std::array loans{Loan{link_pages, sys::Access::read_write},
                           Loan{{files, files + files_size}, sys::Access::read}};
    // Chunks in glibc's per-thread cache count as used, and would keep the heap from shrinking.
    const auto strings = "mpiproxy\0GLIBC_TUNABLES=glibc.malloc.tcache_count=0\0"sv;
    auto loaded = Process::load({.image = image_,
                                 .liblinux = liblinux_,
                                 .priority = sys::Priority::server,
                                 .cores = {},
                                 .strings = text_bytes(strings),
                                 .argument_count = 1,
                                 .stack_size = 256 * kib,
                                 .loans = loans});
    while (loaded && !loaded->is_populated() && loaded->populate(image_) == Failure::none) {
    }
    if (!loaded || !loaded->is_populated()) {
        die("too little memory to boot");
    }
    kernel::space_alias(loaded->space(), sys::overseer_slot);
    process_.emplace(std::move(*loaded)).start();
    return process_->space();
}

bool ProxyProcess::is_up() const {
    return CoreLink::mapped().laps.value() != 0;
}

bool ProxyProcess::has_died() const {
    const sys::Ending ending = process_->ending();
    if (ending.cause == sys::Cause::running) {
        return false;
    }
    const Text how("mpiproxy has stopped (", sys::describe(ending.cause), ", code ",
                   static_cast<unsigned>(ending.code), ", instruction ", Hex{ending.instruction},
                   ", address ", Hex{ending.address}, ")");
    if (!is_up()) {
        die(how.view());
    }
    kernel::log(Text("core: ", how.view(), ", and is started again\n").view());
    return true;
}

/// This counts failed checks instead of measuring time, so that a virtual machine that was
/// suspended for long has missed only one.
bool ProxyProcess::has_stalled() {
    constexpr unsigned most_failed_checks = 5;
    const Nanoseconds now = kernel::now();
    if (now < next_check_) {
        return false;
    }
    next_check_ = now + CoreLink::longest_lap;
    const uint32_t laps = CoreLink::mapped().laps.value();
    checks_failed_ = std::exchange(laps_seen_, laps) == laps && is_up() ? checks_failed_ + 1 : 0;
    if (checks_failed_ < most_failed_checks) {
        return false;
    }
    kernel::log(Text("core: mpiproxy has stalled (instruction ", Hex{process_->instruction()},
                     "), and is started again\n")
                    .view());
    return true;
}

} // namespace barempi::core
