#include "host/barempi/added_programs.h"

#include "host/mpirun/launch/libraries.h"

namespace barempi::host {

void add_programs(BootImage& image, const Words& paths) {
    for (const std::string& path : paths) {
        image.add_program(path);
        AppContext app{.command = {path},
                       .packed = std::make_shared<PackedProgram>(pack_program(path))};
        if (app.packed->interpreter.empty()) {
            continue;
        }
        app.host_path = app.rank_path = std::filesystem::canonical(path);
        if (const char* folders = std::getenv("LD_LIBRARY_PATH")) {
            app.environment = {std::string("LD_LIBRARY_PATH=") + folders};
        }
        for (const auto& [name, file] : all_libraries(app)) {
            image.add_library(name, file);
        }
    }
}

} // namespace barempi::host
