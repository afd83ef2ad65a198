// Spawn, ports and names. A case spawns this program again, with the name of the children's part.
#include "check.h"

#include <array>
#include <cerrno>

namespace {

MPI_Comm spawn(const char* part, int count, MPI_Comm comm, int root = 0, std::string word = "") {
    std::array<char*, 3> words{const_cast<char*>(part), word.data(), nullptr};
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(program_invocation_name, words.data(), count, MPI_INFO_NULL, root, comm,
                   &children, MPI_ERRCODES_IGNORE);
    return children;
}

MPI_Comm parents() {
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_get_parent(&parent);
    return parent;
}

int sum_of_others(MPI_Comm inter, int value) {
    int total = 0;
    MPI_Allreduce(&value, &total, 1, MPI_INT, MPI_SUM, inter);
    MPI_Comm_disconnect(&inter);
    return total;
}

} // namespace

PART(child) {
    const int below = arguments.at(0).empty() ? 0 : sum_of_others(spawn("child", 1, world), 0);
    sum_of_others(parents(), 100 * size + rank + below);
    CHECK(parents() == MPI_COMM_NULL);
}

PART(client) {
    std::array<char, MPI_MAX_PORT_NAME> port{};
    MPI_Comm server = MPI_COMM_NULL;
    MPI_Lookup_name("sums", MPI_INFO_NULL, port.data());
    MPI_Comm_connect(port.data(), MPI_INFO_NULL, size - 1, world, &server);
    sum_of_others(server, 7);
}

PART(crash) {
    std::abort();
}

PART(spawn_a_crash) {
    MPI_Barrier(spawn("crash", 1, world));
}

CASE(children_get_a_world_of_their_own_and_may_spawn_too) {
    CHECK(parents() == MPI_COMM_NULL);
    CHECK(sum_of_others(spawn("child", 3, world, size - 1), 0) == 903);
    CHECK(sum_of_others(spawn("child", 2, world, 0, "again"), 0) == 601);
}

CASE(a_node_takes_more_children_in_turn_than_it_has_slots) {
    for (int round = 0; round < 140 / size; round++) {
        CHECK(sum_of_others(spawn("child", 1, MPI_COMM_SELF), 0) == 100);
    }
}

CASE(a_spawn_that_cannot_start_is_an_error_and_the_job_goes_on) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    std::vector<int> codes(2'000, -1);
    MPI_Comm children = world;
    CHECK(MPI_Comm_spawn("./absent", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, world, &children,
                         codes.data()) == MPI_ERR_SPAWN);
    CHECK(children == MPI_COMM_NULL && codes[1] == MPI_ERR_SPAWN && codes[2] == -1);
    CHECK(MPI_Comm_spawn(program_invocation_name, MPI_ARGV_NULL, 2'000, MPI_INFO_NULL, 0, world,
                         &children, codes.data()) == MPI_ERR_SPAWN);
    CHECK(sum_of_others(spawn("child", 1, world), 0) == 100);
}

/// For a node that has no memory for them all.
PART(spawn_too_many) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(spawn("child", 60, world) == MPI_COMM_NULL);
    CHECK(sum_of_others(spawn("child", 2, world), 0) == 401);
}

CASE(groups_meet_at_a_published_port) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    std::array<char, MPI_MAX_PORT_NAME> port{};
    MPI_Comm clients = MPI_COMM_NULL;
    CHECK(MPI_Comm_connect("nowhere", MPI_INFO_NULL, 0, world, &clients) == MPI_ERR_PORT);
    CHECK(MPI_Lookup_name("nothing", MPI_INFO_NULL, port.data()) == MPI_ERR_NAME);
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port.data());
        MPI_Publish_name("sums", MPI_INFO_NULL, port.data());
    }
    spawn("client", 2, world);
    MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, world, &clients);
    CHECK(sum_of_others(clients, 0) == 14);
}

PART(tell_the_universe) {
    int* universe = nullptr;
    int found = 0;
    MPI_Comm_get_attr(world, MPI_UNIVERSE_SIZE, &universe, &found);
    sum_of_others(parents(), rank == 0 ? *universe : 0);
}

CASE(the_universe_of_children_has_room_for_their_parents_too) {
    CHECK(sum_of_others(spawn("tell_the_universe", 4, world), 0) >= size + 4);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
