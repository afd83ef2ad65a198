#include "host/mpirun/services/file_service.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <sys/resource.h>

namespace barempi::host {
namespace {

/// Returns the folder's canonical path, or an empty one if it does not exist.
std::string without_links(const std::string& folder) {
    std::error_code ignored;
    return std::filesystem::canonical(folder.empty() ? "." : folder, ignored);
}

std::vector<std::string> without_links(std::vector<std::string> folders) {
    std::ranges::transform(folders, folders.begin(),
                           [](auto& each) { return without_links(each); });
    std::erase(folders, "");
    return folders;
}

/// Every rank's files are open in this one process, so it needs many descriptors. A write beyond
/// the size limit must fail for that rank, and not kill mpirun.
void prepare_limits() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    std::signal(SIGXFSZ, SIG_IGN);
}

template <typename Work> auto result_of(posix::Worker& worker, Work work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(work);
    auto result = task->get_future();
    worker.add([task] { (*task)(); });
    return result.get();
}

} // namespace

FileService::FileService(const Words& folders, const Software& software)
    : shares_(without_links(folders), software) {
    worker_.add(posix::ScratchFolder::remove_abandoned);
}

void FileService::serve(const wire::HostCall& call, const std::string& directory,
                        const Board* board) {
    if (!std::exchange(has_served_, true)) {
        prepare_limits();
    }
    worker_.add([=, this, copy = std::vector(call.data.begin(), call.data.end())] {
        const std::string start = server_.knows(call.process) ? "" : without_links(directory);
        Reply reply{call.process, call.caller,
                    server_.serve(call.process, start.empty() ? "/" : start, board, copy)};
        const std::lock_guard lock(mutex_);
        if (const auto& text = reply.content.complaint; text && complaints_.insert(*text).second) {
            news_.complaints.push_back(*text);
        }
        news_.replies.push_back(std::move(reply));
    });
}

void FileService::fetch(size_t node, int32_t number) {
    worker_.add([=, this] {
        Frame frame{node, server_.frame_of(number)};
        const std::lock_guard lock(mutex_);
        news_.frames.push_back(std::move(frame));
    });
}

void FileService::forbid_read_ahead() {
    worker_.add([this] { server_.leases.forbid(); });
}

void FileService::forget(uint32_t process) {
    if (has_served_) {
        worker_.add([=, this] { server_.forget(process); });
    }
}

std::string FileService::find_in_tmp(const std::string& seen) {
    return result_of(worker_, [&] { return shares_.find_in_tmp(seen); });
}

std::vector<std::string> FileService::discard_tmp() {
    return result_of(worker_, [this] { return shares_.discard_tmp(); });
}

FileService::News FileService::take_news() {
    worker_.take_news();
    const std::lock_guard lock(mutex_);
    return std::exchange(news_, {});
}

} // namespace barempi::host
