// The flags that name some standing nodes.
#pragma once

#include "host/common/flags.h"
#include "host/common/node_link.h"

namespace barempi::host {

class NodeChoice {
  public:
    explicit NodeChoice(Flags& flags);

    /// Throws a Problem if there are none.
    std::vector<NodeTarget> targets() const;
    /// It is empty for the user's usual key.
    const std::string& key_file() const { return key_file_; }

  private:
    Words hostfiles_;
    Words lists_;
    std::string key_file_;
};

} // namespace barempi::host
