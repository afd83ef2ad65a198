#include "host/barempi/disk_image.h"

#include "host/barempi/tool.h"
#include "host/common/draft_file.h"
#include "host/common/problem.h"
#include "libwire/key.h"

#include <unistd.h>

namespace barempi::host {
namespace {

constexpr uint64_t sector_size = 512;
constexpr uint64_t partition_start = 4 * mib;  // On the edge of a card's erase block.
constexpr uint64_t least_partition = 60 * mib; // FAT32 takes at least 65,525 clusters.

struct [[gnu::packed]] Partition {
    uint8_t flags = 0x80; // Bootable.
    // This value tells firmware to use the sector numbers instead.
    std::array<uint8_t, 3> first_cylinder{0xfe, 0xff, 0xff};
    uint8_t type = 0x0c; // FAT32
    std::array<uint8_t, 3> last_cylinder{0xfe, 0xff, 0xff};
    uint32_t first_sector;
    uint32_t sector_count;
};

struct [[gnu::packed]] BootRecord {
    std::array<std::byte, 440> code{};
    uint32_t disk_id;
    uint16_t reserved = 0;
    Partition first;
    std::array<std::byte, 3 * sizeof(Partition)> others{};
    uint16_t signature = 0xaa55;
};

static_assert(sizeof(BootRecord) == sector_size);

/// The image is passed as a descriptor, since mtools gives "@@" in a path a special meaning.
void run_mtools(const std::string& tool, int image, const Words& arguments, Bytes input = {}) {
    posix::Command command{
        .arguments = {tool, "-i", fmt::format("/proc/self/fd/{}@@{}", image, partition_start)},
        .inherited = {image}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    run_tool(command, "mtools", input);
}

} // namespace

void write_disk_image(const std::string& path, const image::ArchiveFiles& files) {
    uint64_t content = 0;
    for (const auto& [name, bytes] : files) {
        content += bytes.size();
    }
    const uint64_t size =
        std::max(align_up(content + content / 16 + 16 * mib, 4 * mib), least_partition);
    const auto sectors = static_cast<uint32_t>(size / sector_size);
    DraftFile image(path, 0600);
    image.write(bytes_of(BootRecord{
        .disk_id = wire::random_value<uint32_t>(),
        .first = {.first_sector = partition_start / sector_size, .sector_count = sectors}}));
    if (ftruncate(image.descriptor(), static_cast<off_t>(partition_start + size)) != 0) {
        posix::fail("cannot write " + path);
    }
    run_mtools("mformat", image.descriptor(),
               {"-F", "-c", "1", "-T", std::to_string(sectors), "-h", "64", "-s", "32", "-H",
                std::to_string(partition_start / sector_size), "-v", "BAREMPI", "::"});
    for (const auto& [name, bytes] : files) {
        if (const size_t slash = name.find('/'); slash != name.npos) {
            run_mtools("mmd", image.descriptor(), {"::" + name.substr(0, slash)});
        }
        run_mtools("mcopy", image.descriptor(), {"/proc/self/fd/0", "::" + name}, bytes);
    }
    image.commit();
}

} // namespace barempi::host
