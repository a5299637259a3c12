// bugs CASE [wrong]: each case is a right program, and with a second argument a wrong one.
// The comment `// CASE: KIND` marks the line that its finding must name.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Case {
    const char *name;
    void (*run)(bool wrong);
};
static std::vector<Case> cases;

#define CASE(name)                                                                \
    static void run_##name(bool wrong);                                           \
    static const bool has_##name = (cases.push_back({#name, run_##name}), true); \
    static void run_##name(bool wrong)

enum { WORDS = 1024, BYTES = WORDS * sizeof(int) };

static int *fresh, *zeros, *out;

#include "host_bugs.cuh"
#include "kernel_bugs.cuh"

int main(int count, char **arguments)
{
    if (cudaMalloc(&fresh, BYTES) || cudaMalloc(&zeros, BYTES) || cudaMalloc(&out, BYTES) ||
        cudaMemset(zeros, 0, BYTES) || cudaDeviceSynchronize())
        return 2;
    for (const Case &each : cases) {
        if (strcmp(each.name, arguments[1]) == 0) {
            each.run(count > 2);
            return cudaDeviceSynchronize() || cudaGetLastError() ? 3 : 0;
        }
    }
    return 2;
}
