// Prints the name of the node that each rank is on.
#include <array>
#include <cstdio>
#include <unistd.h>

int main() {
    std::array<char, 256> name{};
    if (gethostname(name.data(), name.size() - 1) != 0) {
        std::perror("hostname");
        return 1;
    }
    std::puts(name.data());
}
