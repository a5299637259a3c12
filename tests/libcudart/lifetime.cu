/* What nvcc's own host code asks of the runtime: managed variables, per-thread streams, a shared object that comes and
 * goes, and launches from static constructors and destructors. Built with -DPLUGIN, it is that shared object. */
#include "../support/require.cuh"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

static __managed__ int counter = 5;

static __global__ void add(int amount)
{
    counter += amount;
}

static int count_up(int amount)
{
    add<<<1, 1>>>(amount);
    REQUIRE_THAT(cudaGetLastError() == cudaSuccess && cudaStreamSynchronize(nullptr) == cudaSuccess);
    return counter;
}

#ifdef PLUGIN

extern "C" int plugin_count_up(int amount)
{
    return count_up(amount);
}

#else

static struct Early {
    Early()
    {
        REQUIRE_THAT(count_up(1) == 6);
    }
    ~Early()
    {
        REQUIRE_THAT(count_up(1) == 101);
    }
} early;

/* This runs after every exit handler, and so after the program has unregistered its code. */
__attribute__((destructor)) static void last()
{
    REQUIRE_THAT(count_up(1) == 102);
    puts("PASS");
}

int main(int, char **arguments)
{
    int value = 0;
    counter = 20;
    REQUIRE_THAT(count_up(2) == 22);
    REQUIRE_THAT(cudaMemcpyFromSymbol(&value, counter, sizeof value) == cudaSuccess && value == 22);

    unsigned long long null_stream, own_stream;
    REQUIRE_THAT(!cudaStreamGetId(nullptr, &null_stream) && !cudaStreamGetId(cudaStreamPerThread, &own_stream));
    REQUIRE_THAT(null_stream == own_stream);

    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        REQUIRE_THAT(plugin);
        REQUIRE_THAT(reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_count_up"))(round) == 5 + round);
        dlclose(plugin);
    }
    value = 100;
    REQUIRE_THAT(cudaMemcpyToSymbol(counter, &value, sizeof value) == cudaSuccess);
}

#endif
