// Puts together the archive that a node boots with.
#pragma once

#include "libcore/archive_builder.h"
#include "libwire/key.h"

namespace barempi::host {

class BootImage {
  public:
    /// The servers, the stock programs and the key.
    explicit BootImage(const wire::Key& key);

    /// Under its base name.
    void add_program(const std::string& path);
    /// Sets one of core::archive_file.
    void set(std::string_view name, std::string_view content = {});

    std::vector<std::byte> archive() const { return core::build_archive(files_); }

    static std::string kernel_path();
    static bool is_stock_program(const std::string& name);

  private:
    core::ArchiveFiles files_;
};

} // namespace barempi::host
