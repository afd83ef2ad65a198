#include "kernel/board/arm64/device_tree.h"

extern "C" {
#include <libfdt.h>
}

namespace barempi::kernel::board {
namespace {

constexpr uint64_t address_limit = uint64_t{1} << 48;
constexpr uint32_t first_private_interrupt = 16;
constexpr uint32_t first_shared_interrupt = 32;
constexpr uint32_t interrupt_limit = 1020;

Range pages_within(Range range) {
    const uint64_t begin = align_up(range.begin, page_size);
    return {begin, std::max(begin, align_down(range.end, page_size))};
}

Range pages_around(Range range) {
    return {align_down(range.begin, page_size), align_up(range.end, page_size)};
}

} // namespace

/// Reads a property as big-endian numbers, each of some cells of 32 bits.
class DeviceTree::Cells {
  public:
    explicit Cells(Bytes bytes) : rest_(bytes) {}

    bool has_more() const { return !rest_.empty(); }
    /// Whether all that was asked for was there.
    bool is_good() const { return is_good_; }

    /// Of more than two cells it returns the last two. A negative count is an error of libfdt's.
    uint64_t next(int64_t count) {
        if (count < 0 || static_cast<uint64_t>(count) > rest_.size() / sizeof(uint32_t)) {
            is_good_ = false;
            rest_ = {};
            return 0;
        }
        uint64_t value = 0;
        while (count-- > 0) {
            value = value << 32 | fdt32_to_cpu(*take<uint32_t>(rest_));
        }
        return value;
    }

    /// Reads a GIC's specifier, and returns the interrupt's number or 0.
    uint32_t next_interrupt(int64_t count) {
        const uint64_t kind = next(1);
        const uint64_t number =
            next(1) + (kind == 0 ? first_shared_interrupt : first_private_interrupt);
        next(count - 2);
        return is_good_ && kind < 2 &&
                       number < (kind == 0 ? interrupt_limit : first_shared_interrupt)
                   ? number
                   : 0;
    }

  private:
    Bytes rest_;
    bool is_good_ = true;
};

std::optional<std::string_view> DeviceTree::read(Bytes blob) {
    blob_ = blob.data();
    if (blob.size() < sizeof(fdt_header) || fdt_magic(blob_) != FDT_MAGIC) {
        return "the boot loader has given no device tree";
    }
    // libfdt takes the alignment on trust, and is less careful with the formats before 17.
    if (fdt_version(blob_) < 17 || fdt_off_dt_struct(blob_) % 4 != 0 ||
        fdt_off_mem_rsvmap(blob_) % 8 != 0 || fdt_check_full(blob_, blob.size()) != 0) {
        return "the device tree is malformed";
    }
    is_pi_4 = fdt_node_check_compatible(blob_, 0, "brcm,bcm2711") == 0;
    read_console();
    if (!read_memory()) {
        return "the device tree has no memory, or describes it wrongly";
    }
    if (!read_cpus()) {
        return "the device tree has no cores, or one that neither PSCI nor a spin table starts";
    }
    if (!read_gic()) {
        return "the device tree has no GICv2 or GICv3 with Arm's generic timer";
    }
    if (!read_pci()) {
        return "the device tree describes PCI wrongly";
    }
    if (is_pi_4) {
        read_pi_devices();
    }
    return std::nullopt;
}

/// It is empty if the node or the property is missing.
Bytes DeviceTree::property(int node, const char* name) const {
    int size = 0;
    const void* value = node >= 0 ? fdt_getprop(blob_, node, name, &size) : nullptr;
    return value ? Bytes(static_cast<const std::byte*>(value), size) : Bytes{};
}

std::string_view DeviceTree::text(int node, const char* name) const {
    return field_text(as_text(property(node, name)));
}

uint64_t DeviceTree::number(int node, const char* name, uint64_t otherwise) const {
    const Bytes value = property(node, name);
    return value.size() == 4 || value.size() == 8 ? Cells(value).next(value.size() == 4 ? 1 : 2)
                                                  : otherwise;
}

bool DeviceTree::is_enabled(int node) const {
    return text(node, "status").empty() || text(node, "status").starts_with("ok");
}

/// Returns the first node that is enabled and has one of these names, or a negative number.
int DeviceTree::find(std::initializer_list<const char*> compatibles) const {
    for (const char* name : compatibles) {
        for (int node = -1; (node = fdt_node_offset_by_compatible(blob_, node, name)) >= 0;) {
            if (is_enabled(node)) {
                return node;
            }
        }
    }
    return -1;
}

/// Takes an address on a bus through the `ranges` of that bus and of those above it.
std::optional<uint64_t> DeviceTree::translate(int bus, uint64_t address) const {
    for (int depth = 0; bus > 0 && depth < 16; depth++) {
        const int parent = fdt_parent_offset(blob_, bus);
        Cells ranges(property(bus, "ranges"));
        bool is_found = !ranges.has_more();
        while (!is_found && ranges.has_more()) {
            const uint64_t own = ranges.next(fdt_address_cells(blob_, bus));
            const uint64_t above = ranges.next(fdt_address_cells(blob_, parent));
            is_found = address - own < ranges.next(fdt_size_cells(blob_, bus));
            address = is_found ? address - own + above : address;
        }
        bus = is_found && ranges.is_good() ? parent : -1;
    }
    return bus == 0 ? std::optional(address) : std::nullopt;
}

std::optional<Range> DeviceTree::registers(int node, unsigned index) const {
    const int bus = node > 0 ? fdt_parent_offset(blob_, node) : -1;
    Cells cells(property(node, "reg"));
    for (unsigned count = 0; bus >= 0 && cells.has_more(); count++) {
        const uint64_t address = cells.next(fdt_address_cells(blob_, bus));
        const uint64_t size = cells.next(fdt_size_cells(blob_, bus));
        if (count == index) {
            const auto begin = translate(bus, address);
            return cells.is_good() && begin && fits(*begin, size, address_limit)
                       ? std::optional(Range{*begin, *begin + size})
                       : std::nullopt;
        }
    }
    return std::nullopt;
}

uint32_t DeviceTree::interrupt(int node, unsigned index) const {
    const auto count = static_cast<uint8_t>(number(gic_node_, "#interrupt-cells"));
    Cells cells(property(node, "interrupts"));
    cells.next(int64_t{index} * count);
    return cells.next_interrupt(count);
}

void DeviceTree::add_device(uint32_t interrupt) {
    auto* place = std::ranges::find_if(
        gic.devices, [&](uint32_t each) { return each == 0 || each == interrupt; });
    if (interrupt >= first_shared_interrupt && place != gic.devices.end()) {
        *place = interrupt;
    }
}

/// The path may be an alias, and may have the port's settings after a colon.
void DeviceTree::read_console() {
    std::string_view path = text(fdt_path_offset(blob_, "/chosen"), "stdout-path");
    path = path.substr(0, path.find(':'));
    if (std::array<char, 32> alias{}; !path.starts_with('/') && path.size() < alias.size()) {
        std::ranges::copy(path, alias.begin());
        path = text(fdt_path_offset(blob_, "/aliases"), alias.data());
    }
    const int node = path.starts_with('/') ? fdt_path_offset_namelen(blob_, path.data(),
                                                                     static_cast<int>(path.size()))
                                           : find({"arm,pl011"});
    const auto is = [&](const char* name) {
        return node >= 0 && fdt_node_check_compatible(blob_, node, name) == 0;
    };
    const bool is_pl011 = is("arm,pl011") || is("arm,sbsa-uart");
    if (is_pl011 || is("ns16550a") || is("ns16550") || is("snps,dw-apb-uart")) {
        console = {registers(node).value_or(Range{}), is_pl011,
                   1U << (number(node, "reg-shift") & 3),
                   static_cast<uint32_t>(number(node, "reg-io-width", 1))};
    }
}

bool DeviceTree::read_memory() {
    bool is_good = true;
    const auto for_each_range = [&](int node, auto visit) {
        for (unsigned index = 0;
             const auto range = index < 64 ? registers(node, index) : std::nullopt; index++) {
            is_good = visit(*range) && is_good;
        }
    };
    for (int node = fdt_first_subnode(blob_, 0); node >= 0; node = fdt_next_subnode(blob_, node)) {
        if (text(node, "device_type") == "memory" && is_enabled(node)) {
            for_each_range(node, [&](Range range) { return ram.add(pages_within(range)); });
        }
    }
    free = ram;
    const int reserved = fdt_path_offset(blob_, "/reserved-memory");
    for (int node = reserved < 0 ? -1 : fdt_first_subnode(blob_, reserved); node >= 0;
         node = fdt_next_subnode(blob_, node)) {
        const bool may_map = fdt_getprop(blob_, node, "no-map", nullptr) == nullptr;
        for_each_range(is_enabled(node) ? node : -1, [&](Range range) {
            return free.remove(pages_around(range)) && (may_map || ram.remove(pages_around(range)));
        });
    }
    for (int index = 0, count = fdt_num_mem_rsv(blob_); index < count; index++) {
        uint64_t begin = 0;
        uint64_t size = 0;
        is_good = is_good && fdt_get_mem_rsv(blob_, index, &begin, &size) == 0 &&
                  fits(begin, size, address_limit) &&
                  free.remove(pages_around({begin, begin + size}));
    }
    const int chosen = fdt_path_offset(blob_, "/chosen");
    archive = {number(chosen, "linux,initrd-start"), number(chosen, "linux,initrd-end")};
    seed = property(chosen, "rng-seed");
    return is_good && free.total() > 0 && archive.begin <= archive.end &&
           archive.end <= address_limit;
}

bool DeviceTree::read_cpus() {
    psci_method = text(find({"arm,psci-1.0", "arm,psci-0.2"}), "method");
    psci_method = psci_method == "smc" || psci_method == "hvc" ? psci_method : "";
    const int parent = fdt_path_offset(blob_, "/cpus");
    size_t unstartable = 0;
    for (int node = parent < 0 ? -1 : fdt_first_subnode(blob_, parent); node >= 0;
         node = fdt_next_subnode(blob_, node)) {
        if (text(node, "device_type") != "cpu" || text(node, "status").starts_with("fail") ||
            cpu_count == cpus.size()) {
            continue;
        }
        const std::string_view method = text(node, "enable-method");
        const Cpu cpu{number(node, "reg", UINT64_MAX),
                      method == "spin-table" ? number(node, "cpu-release-addr") : 0};
        if (cpu.affinity == UINT64_MAX || cpu.release_address % 8 != 0 ||
            cpu.release_address >= address_limit ||
            std::ranges::count(std::span(cpus).first(cpu_count), cpu.affinity, &Cpu::affinity) !=
                0) {
            return false;
        }
        unstartable +=
            cpu.release_address != 0 || (method == "psci" && !psci_method.empty()) ? 0 : 1;
        cpus[cpu_count++] = cpu;
    }
    return cpu_count == 1 || (cpu_count > 1 && unstartable == 0);
}

bool DeviceTree::read_gic() {
    constexpr unsigned virtual_timer = 2;
    gic_node_ = find({"arm,gic-v3"});
    gic.version = gic_node_ >= 0 ? 3 : 2;
    if (gic.version == 2) {
        gic_node_ = find({"arm,gic-400", "arm,cortex-a15-gic", "arm,cortex-a7-gic"});
    }
    gic.distributor = registers(gic_node_).value_or(Range{});
    const uint64_t regions = gic.version == 3 ? number(gic_node_, "#redistributor-regions", 1) : 1;
    for (unsigned index = 0; index < std::min<uint64_t>(regions, gic.others.size()); index++) {
        gic.others[index] = registers(gic_node_, 1 + index).value_or(Range{});
    }
    gic.timer = interrupt(find({"arm,armv8-timer", "arm,armv7-timer"}), virtual_timer);
    return gic.distributor.size() > 0 && gic.others[0].size() > 0 && gic.timer != 0 &&
           gic.timer < first_shared_interrupt;
}

/// Only a host that needs no driver of its own counts.
bool DeviceTree::read_pci() {
    constexpr uint64_t memory_of_32_bits = 2;
    const int host = find({"pci-host-ecam-generic"});
    lacks_coherent_pci = host >= 0 && !fdt_getprop(blob_, host, "dma-coherent", nullptr);
    if (host < 0 || lacks_coherent_pci) {
        return true;
    }
    const auto space = registers(host);
    const uint64_t buses = number(host, "bus-range", 0xff); // The first, and then the last.
    const uint64_t first = buses >> 32;
    const uint64_t last = buses & UINT32_MAX;
    if (!space || space->size() < mib || space->begin % mib != 0 || first > last || last > 0xff) {
        return false;
    }
    const uint64_t size = std::min(align_down(space->size(), mib), (last - first + 1) * mib);
    pci.segments[0] = {{space->begin, space->begin + size}, static_cast<uint8_t>(first)};

    const int bus = fdt_parent_offset(blob_, host);
    Cells ranges(property(host, "ranges"));
    while (ranges.has_more()) {
        const uint64_t kind = ranges.next(1) >> 24 & 3;
        const uint64_t on_bus = ranges.next(2);
        const auto on_processor = translate(bus, ranges.next(fdt_address_cells(blob_, bus)));
        const uint64_t length = ranges.next(2);
        if (kind == memory_of_32_bits && on_processor && pci.window.size() == 0 &&
            fits(on_bus, length, 4 * gib)) {
            pci.window = {on_bus, on_bus + length};
            pci.window_offset = *on_processor - on_bus;
        }
    }
    return ranges.is_good() && read_pci_interrupts(host);
}

/// Pins that lead to another controller are left out, and a card on one is then polled.
bool DeviceTree::read_pci_interrupts(int host) {
    constexpr int device_and_pin = 4;
    Cells map(property(host, "interrupt-map"));
    while (map.has_more()) {
        map.next(device_and_pin);
        const int parent = fdt_node_offset_by_phandle(blob_, map.next(1));
        map.next(static_cast<uint8_t>(number(parent, "#address-cells")));
        const auto count = static_cast<uint8_t>(number(parent, "#interrupt-cells"));
        if (parent < 0) {
            return false;
        }
        parent == gic_node_ ? add_device(map.next_interrupt(count)) : void(map.next(count));
    }
    return map.is_good();
}

/// Without its Ethernet, as in QEMU, a Pi 4 looks for an adapter on its older USB controller.
void DeviceTree::read_pi_devices() {
    const int ethernet = find({"brcm,bcm2711-genet-v5", "brcm,genet-v5"});
    constexpr uint32_t usb_interrupt = first_shared_interrupt + 73;
    genet = registers(ethernet).value_or(Range{}).begin;
    add_device(genet != 0 ? interrupt(ethernet, 0) : usb_interrupt);
    generator = registers(find({"brcm,bcm2711-rng200"})).value_or(Range{}).begin;
}

} // namespace barempi::kernel::board
