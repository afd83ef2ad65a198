// ACPI's tables in the orders that real firmware has, and where ranks then run.
#include "kernel/board/pc/acpi.h"
#include "server/mpiproxy/placement.h"

#include <gtest/gtest.h>
#include <numeric>
#include <set>

namespace barempi::kernel::board {
namespace {

using Ids = std::vector<uint32_t>;

class Firmware {
  public:
    /// Starts a table. What is added from now on is its body.
    Firmware& table(std::string_view name, size_t fixed_size = 0) {
        tables_.emplace_back(name).resize(36 + fixed_size);
        return *this;
    }

    template <typename... Fields> Firmware& add(Fields... fields) {
        (tables_.back().append(as_text(bytes_of(fields))), ...);
        return *this;
    }

    Firmware& processors(const Ids& ids) {
        table("APIC", 8);
        for (const uint32_t id : ids) {
            id < 0xff ? add(uint16_t{0x0800}, uint8_t{0}, static_cast<uint8_t>(id), 1)
                      : add(0x1009, id, 1, 0);
        }
        return *this;
    }

    std::optional<std::string_view> read(Acpi& acpi, unsigned thread_bits = 1) {
        memory_.assign(64 * kib, '\0');
        std::string list = "XSDT" + std::string(32, '\0');
        for (uint64_t address = 8 * kib; const std::string& each : tables_) {
            list += as_text(bytes_of(address));
            place(std::exchange(address, address + 8 * kib), each);
        }
        place(4 * kib, list);
        memory_.replace(16, 8, "RSD PTR ");
        memory_[16 + 15] = 2;
        memory_[16 + 25] = 0x10;
        memory_[16 + 8] = static_cast<char>(-std::accumulate(&memory_[16], &memory_[36], 0));
        const auto memory = [&](uint64_t address, uint64_t size) {
            return fits(address, size, memory_.size()) ? text_bytes(memory_).subspan(address, size)
                                                       : Bytes{};
        };
        return acpi.read(memory, 16, {0, thread_bits});
    }

  private:
    void place(uint64_t address, std::string text) {
        text.replace(4, 4, as_text(bytes_of(static_cast<uint32_t>(text.size()))));
        text[9] = static_cast<char>(-std::accumulate(text.begin(), text.end(), 0));
        memory_.replace(address, text.size(), text);
    }

    std::vector<std::string> tables_;
    std::string memory_;
};

/// The APIC id of each rank's main core.
Ids ranks_on(const Acpi& acpi, uint32_t ranks, uint32_t cores_per_rank = 0) {
    const auto all = acpi.processors();
    const auto whole =
        static_cast<uint32_t>(std::ranges::count(all, false, &Acpi::Processor::is_further_thread));
    wire::Exec exec;
    exec.owner.job_id = 1;
    exec.nodes.resize(1);
    exec.programs.emplace_back().arguments = {"program"};
    exec.ranks = {{ranks, 0, 0}};
    exec.cores_per_rank = cores_per_rank;
    const proxy::Placement placement(exec, {static_cast<uint32_t>(all.size()), gib, gib, whole});
    Ids ids;
    for (const auto& rank : placement.local()) {
        ids.push_back(all[rank.cores.main()].apic_id);
    }
    return ids;
}

struct Machine {
    const char* name;
    Ids listed;
    size_t physical_cores;
};

TEST(Acpi, RanksTakeWholeCoresFirstInEveryOrderOfTheTable) {
    const std::array<Machine, 5> machines{{
        {"first threads first, as ACPI asks", {0, 2, 4, 6, 1, 3, 5, 7}, 4},
        {"siblings together, as in QEMU", {0, 1, 2, 3, 4, 5, 6, 7}, 4},
        {"two large cores and four small ones", {0, 1, 8, 9, 16, 18, 20, 22}, 6},
        {"two sockets that take turns", {0, 32, 2, 34, 1, 33, 3, 35}, 4},
        {"x2APIC", {0, 0x100, 0x102, 1, 0x101, 0x103}, 3},
    }};
    for (const auto& [name, listed, physical_cores] : machines) {
        Acpi acpi;
        ASSERT_EQ(Firmware().processors(listed).read(acpi), std::nullopt);
        for (uint32_t ranks = 1; ranks <= listed.size(); ranks++) {
            for (const uint32_t cores_per_rank : {0, 1}) {
                std::set<uint32_t> threads;
                std::set<uint32_t> cores;
                for (const uint32_t id : ranks_on(acpi, ranks, cores_per_rank)) {
                    threads.insert(id);
                    cores.insert(id / 2);
                }
                EXPECT_EQ(threads.size(), ranks) << name;
                EXPECT_EQ(cores.size(), std::min<size_t>(ranks, physical_cores))
                    << name << ", " << ranks;
            }
        }
    }
}

TEST(Acpi, NeighbouringRanksShareANumaNode) {
    const Ids listed{0, 32, 2, 34, 1, 33, 3, 35};
    Firmware firmware;
    firmware.processors(listed).table("SRAT", 12);
    for (const uint32_t id : listed) {
        firmware.add(uint16_t{0x1000}, static_cast<uint8_t>(id / 32), static_cast<uint8_t>(id), 1,
                     0, 0);
    }
    for (const uint32_t node : {1, 0}) {
        firmware.add(uint16_t{0x2801}, node, uint16_t{0}, node * 4 * gib, 2 * gib, 0, 1,
                     uint64_t{0});
    }
    Acpi acpi;
    ASSERT_EQ(firmware.read(acpi), std::nullopt);
    EXPECT_EQ(ranks_on(acpi, 2), (Ids{2, 34}));
    EXPECT_EQ(acpi.processors()[3].node, NumaNode{1});
    ASSERT_EQ(acpi.numa().size(), 2);
    EXPECT_EQ(acpi.numa()[1].begin.value, 4 * gib);
    EXPECT_EQ(acpi.numa()[1].node, NumaNode{1});
}

TEST(Acpi, ReadsEverySegmentAndTheExtendedTimer) {
    Firmware firmware;
    firmware.processors({0}).table("MCFG", 8);
    firmware.add(uint64_t{0xe0000000}, 0x3f000000, 0).add(uint64_t{0xc0000000}, 0x8f800001, 0);
    firmware.table("FACP", 208 - 36).add(1, uint64_t{0x1808});
    Acpi acpi;
    ASSERT_EQ(firmware.read(acpi), std::nullopt);
    EXPECT_EQ(acpi.segments[0].configuration, (Range{0xe0000000, 0xe4000000}));
    EXPECT_EQ(acpi.segments[1].configuration, (Range{0xc8000000, 0xc9000000}));
    EXPECT_EQ(acpi.segments[1].first_bus, 0x80);
    EXPECT_EQ(acpi.timer_port, 0x1808);
    EXPECT_EQ(acpi.doubtful_table, "");
}

TEST(Acpi, NamesAMalformedTable) {
    Acpi acpi;
    EXPECT_EQ(Firmware().processors({0}).add(uint16_t{0}).read(acpi),
              "ACPI's table of processors (APIC) is malformed");
    EXPECT_EQ(Firmware().processors({0}).table("SRAT", 12).add(0x2801).read(acpi),
              "ACPI's table of NUMA nodes (SRAT) is malformed");
    EXPECT_EQ(Firmware().table("FACP", 80).read(acpi),
              "ACPI has no table of processors (APIC) below 4 GiB");
}

} // namespace
} // namespace barempi::kernel::board
