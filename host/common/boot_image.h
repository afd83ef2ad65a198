// Puts together what a node boots with, beside its kernel.
#pragma once

#include "host/common/board.h"
#include "libimage/archive_builder.h"
#include "libsettings/node_settings.h"
#include "libwire/key.h"

namespace barempi::host {

class BootImage {
  public:
    /// Starts with the servers and the stock programs.
    BootImage(const Board& board, const wire::Key& key);

    /// Adds a program to the image, under the base name of its file.
    void add_program(const std::string& path);
    /// Adds a library that such a program asks for by this name.
    void add_library(const std::string& name, const std::string& path);
    /// Adds a file that the node then need not fetch.
    void preload(const std::string& path);
    /// Tells the node that its cores share the host's processors.
    void set_crowded() { files_[std::string(image::archive_file::crowded)]; }
    void set_card_crowded() { files_[std::string(image::archive_file::crowded_card)]; }
    void set_updated() { files_[std::string(image::archive_file::updated)]; }

    const Board& board() const { return *board_; }
    const wire::Key& key() const { return key_; }
    std::string kernel_path() const { return board_->kernel_file(); }
    std::vector<std::byte> archive() const { return image::build_archive(files_, most_cores); }
    /// The archive with the key and the settings after it, as a boot loader would join them.
    std::vector<std::byte> joined() const;

    static bool is_stock_program(const std::string& name);

    settings::NodeSettings settings;
    unsigned most_cores = 0;

  private:
    const Board* board_;
    wire::Key key_;
    image::ArchiveFiles files_;
};

} // namespace barempi::host
