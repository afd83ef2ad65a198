#include "host/mpirun/launch/libraries.h"

#include "libposix/descriptor.h"

#include <deque>
#include <fcntl.h>
#include <gelf.h>
#include <set>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

/// What an ELF file says about its libraries.
struct Object {
    uint16_t machine = EM_NONE;
    Words needed{};
    Words rpath{}; ///< Searched first, and for what its libraries need too.
    Words runpath{};
    bool names_mpi_init = false;
    bool has_our_mpi = false; ///< It is linked in statically.
};

/// `path` is the host's, and `origin` the folder in which a rank sees the file.
Object read_object(const std::string& path, const std::string& origin) {
    elf_version(EV_CURRENT);
    const posix::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                  elf_end);
    GElf_Ehdr header{};
    Object object{gelf_getehdr(elf.get(), &header) ? header.e_machine : uint16_t{EM_NONE}};
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section));) {
        GElf_Shdr facts{};
        Elf_Data* data = gelf_getshdr(section, &facts) && facts.sh_type == SHT_DYNAMIC
                             ? elf_getdata(section, nullptr)
                             : nullptr;
        if (Elf_Data* names =
                data ? elf_getdata(elf_getscn(elf.get(), facts.sh_link), nullptr) : nullptr;
            names && names->d_buf) {
            using namespace std::string_view_literals;
            const std::string_view all(static_cast<const char*>(names->d_buf), names->d_size);
            object.names_mpi_init = all.find("MPI_Init\0"sv) != all.npos;
            object.has_our_mpi = all.find("barempi") != all.npos;
        }
        GElf_Dyn entry{};
        for (int index = 0; gelf_getdyn(data, index, &entry); index++) {
            const char* text = elf_strptr(elf.get(), facts.sh_link, entry.d_un.d_val);
            if (text && entry.d_tag == DT_NEEDED) {
                object.needed.emplace_back(text);
            } else if (text && (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)) {
                Words& folders = entry.d_tag == DT_RPATH ? object.rpath : object.runpath;
                folders = split_path_list(text);
                for (std::string& folder : folders) {
                    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
                        if (folder.starts_with(token)) {
                            folder.replace(0, token.size(), origin);
                        }
                    }
                }
            }
        }
    }
    return object;
}

/// The search of ld.so(8), breadth first.
class Search {
  public:
    /// With `all`, it also follows the system's libraries, and lists each file there.
    Search(const AppContext& app, Software& software,
           std::map<std::string, std::string>* all = nullptr)
        : all_(all), app_(app), software_(software),
          board_(*Board::for_machine(app.packed->machine)),
          library_path_(split_path_list(app.variable("LD_LIBRARY_PATH").value_or(""))),
          is_sure_(!app.variable("LD_PRELOAD")) {}

    Words run() {
        const std::string linker = software_.find(app_.packed->interpreter, &board_);
        if (linker.empty() || read_object(linker, "").machine != board_.elf_machine) {
            throw Problem(status::not_runnable,
                          "{} needs the dynamic linker {} for {}, which {} lacks; --root DIR names "
                          "a system that has it",
                          app_.name(), app_.packed->interpreter, machine_name(board_.elf_machine),
                          system_name());
        }
        software_.add(app_.packed->interpreter, &board_);
        note(app_.packed->interpreter, linker);
        basics_ = {linker, fs::path(linker).replace_filename("libc.so.6")};
        system_folders_ = {fs::path(software_.name_for(linker, &board_)).parent_path()};
        for (const std::string top : {"/lib", "/usr/lib"}) {
            system_folders_.insert(system_folders_.end(),
                                   {top + "/" + std::string(board_.triplet), top, top + "64"});
        }
        if (const std::string cache = software_.find("/etc/ld.so.cache", &board_); !cache.empty()) {
            cache_ = as_text(posix::read_file(cache));
        }
        queue_.push_back(read_object(app_.host_path, fs::path(app_.rank_path).parent_path()));
        for (; !queue_.empty(); queue_.pop_front()) {
            visit(queue_.front());
        }
        return basics_;
    }

  private:
    void visit(const Object& object) {
        Words folders = object.runpath.empty() ? object.rpath : Words{};
        for (const Words* more : {&std::as_const(library_path_), &object.runpath}) {
            folders.insert(folders.end(), more->begin(), more->end());
        }
        for (std::string& folder : folders) {
            is_sure_ &= folder.find('$') == std::string::npos;
            folder = app_.absolute(folder);
            software_.add(folder, &board_);
        }
        for (const std::string& name : object.needed) {
            if (seen_.insert(name).second) {
                find(name, folders, object.rpath);
            }
        }
    }

    void find(const std::string& name, const Words& folders, const Words& inherited) {
        if (const auto* mpi = formats::MpiLibrary::at(name)) {
            std::string ours;
            as_a_need([&] { ours = substitute_for(*mpi, board_); });
            note(name, ours);
            basics_.push_back(ours);
            return;
        }
        if (std::ranges::any_of(std::array{"libasan.", "liblsan.", "libtsan."},
                                [&](const char* start) { return name.starts_with(start); })) {
            throw Problem(
                status::not_runnable,
                "{} needs {}, and a sanitizer takes more addresses than a rank has; use --native",
                app_.name(), name);
        }
        const bool is_path = name.find('/') != std::string::npos;
        if (is_path) {
            software_.add(app_.absolute(name), &board_);
        }
        std::string foreign;
        auto try_in = [&](const std::string& folder) -> std::optional<Object> {
            const fs::path path = fs::path(folder) / name;
            const std::string real = software_.find(path, &board_);
            Object library = read_object(real, path.parent_path());
            if (library.machine == board_.elf_machine) {
                as_a_need([&] { refuse_unknown_mpi(real); });
                software_.add(path, &board_); // It may be a link to another folder.
                note(name, real);
                return library;
            }
            if (!real.empty() && foreign.empty()) {
                foreign = library.machine == EM_NONE ? fmt::format("{} is no ELF library", real)
                                                     : fmt::format("{} is built for {}", real,
                                                                   machine_name(library.machine));
            }
            return std::nullopt;
        };
        for (const std::string& folder : is_path ? Words{app_.absolute(".")} : folders) {
            if (auto library = try_in(folder)) {
                library->rpath.insert(library->rpath.end(), inherited.begin(), inherited.end());
                queue_.push_back(std::move(*library));
                return;
            }
        }
        if ((!all_ && (!is_sure_ || cache_.find('/' + name + '\0') != std::string::npos)) ||
            std::ranges::any_of(system_folders_,
                                [&](auto& each) { return try_in(each).has_value(); })) {
            return;
        }
        throw foreign.empty()
            ? Problem(
                  status::not_found,
                  "{} needs {}, which {} lacks; install it, or add its folder to LD_LIBRARY_PATH",
                  app_.name(), name, system_name())
            : Problem(status::not_runnable,
                      "{} needs {} for {}, but {}; put the right one in LD_LIBRARY_PATH",
                      app_.name(), name, machine_name(board_.elf_machine), foreign);
    }

    void note(const std::string& name, const std::string& file) {
        if (all_ && all_->emplace(fs::path(name).filename(), file).second) {
            queue_.push_back(read_object(file, fs::path(file).parent_path()));
        }
    }

    /// `check` throws a Problem whose text names a library.
    void as_a_need(const std::function<void()>& check) const {
        try {
            check();
        } catch (const Problem& problem) {
            throw Problem(problem.status(), "{} needs {}", app_.name(), problem.what());
        }
    }

    std::string system_name() const {
        const std::string root = software_.root_for(&board_);
        return root.empty() ? "this host" : "the root " + root;
    }

    std::map<std::string, std::string>* all_;
    const AppContext& app_;
    Software& software_;
    const Board& board_;
    Words library_path_;
    bool is_sure_; // The linker has no way to a library that this search does not know.
    Words system_folders_;
    Words basics_;
    std::string cache_; // The bytes of ld.so.cache, which has each library's path as a C string.
    std::deque<Object> queue_;
    std::set<std::string> seen_;
};

} // namespace

Words find_libraries(const AppContext& app, Software& software) {
    return Search(app, software).run();
}

std::map<std::string, std::string> all_libraries(const AppContext& app) {
    Software software;
    std::map<std::string, std::string> all;
    Search(app, software, &all).run();
    return all;
}

/// A library of any name may use an MPI that we know, or have ours in it.
void refuse_unknown_mpi(const std::string& path) {
    if (!fs::path(path).filename().string().starts_with("libmpi")) {
        return;
    }
    const Object library = read_object(path, "");
    if (library.names_mpi_init && !library.has_our_mpi &&
        std::ranges::none_of(library.needed, formats::MpiLibrary::at)) {
        throw Problem(status::not_runnable,
                      "{}, which is another MPI; rebuild it with BareMPI's mpicc", path);
    }
}

std::string substitute_for(const formats::MpiLibrary& library, const Board& board) {
    if (library.substitute.empty()) {
        throw Problem(status::not_runnable,
                      "{} ({}), which BareMPI cannot stand in for; rebuild it with BareMPI's "
                      "compilers",
                      library.soname, library.lacking);
    }
    const fs::path file = board.files() / library.substitute;
    if (std::error_code ignored; !exists(file, ignored)) {
        throw Problem(status::not_found, "{}, and its substitute {} is missing; run ./run build",
                      library.soname, file.string());
    }
    return file;
}

} // namespace barempi::host
