#include "server/mpiproxy/native/process_group.h"

#include "server/mpiproxy/native/procfs.h"

#include <algorithm>
#include <csignal>
#include <sys/syscall.h>
#include <unistd.h>

namespace barempi::proxy::process_group {
namespace {

struct Member {
    pid_t id, parent;
    bool catches;
};

std::vector<Member> members_of(pid_t group, int signal) {
    std::vector<Member> members;
    for (const pid_t id : group != 0 ? procfs::processes() : std::vector<pid_t>{}) {
        const std::string status = getpgid(id) == group ? procfs::text_of(id, "status") : "";
        auto number = [&](std::string_view label, int base) {
            return std::strtoull(procfs::field_of(status, label).c_str(), nullptr, base);
        };
        if (!status.empty() && !procfs::shows_state(status, "Z")) {
            members.push_back(
                {id, static_cast<pid_t>(number("PPid", 10)),
                 ((number("SigCgt", 16) | number("SigBlk", 16)) >> (signal - 1) & 1) != 0});
        }
    }
    return members;
}

} // namespace

bool catches(pid_t group, int signal) {
    return std::ranges::any_of(members_of(group, signal), &Member::catches);
}

void signal(pid_t group, int signal) {
    const std::vector<Member> members = members_of(group, signal);
    for (const Member& member : members) {
        if (member.catches || std::ranges::count(members, member.id, &Member::parent) == 0) {
            kill(member.id, signal);
        }
    }
}

bool others_wait_for(pid_t group, pid_t one) {
    return std::ranges::all_of(members_of(group, SIGCHLD), [&](const Member& member) {
        const long call = std::strtol(procfs::text_of(member.id, "syscall").c_str(), nullptr, 10);
        return member.id == one || (call == SYS_wait4 && procfs::threads_of(member.id).size() == 1);
    });
}

} // namespace barempi::proxy::process_group
