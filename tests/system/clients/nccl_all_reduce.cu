/* NCCL from C: one process and then one for each GPU sum a vector, which is checked element by element. */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 2, COUNT = 5000 };

#define REQUIRE(call) require(call, #call)

struct rank {
    ncclComm_t communicator;
    cudaStream_t stream;
    float *numbers;
};

static void require(int result, const char *call)
{
    if (result) {
        printf("%s gives %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

static void prepare(struct rank *rank, int number)
{
    float numbers[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (float)(i * (number + 1));
    REQUIRE(cudaSetDevice(number));
    REQUIRE(cudaStreamCreate(&rank->stream));
    REQUIRE(cudaMalloc((void **)&rank->numbers, sizeof numbers));
    REQUIRE(cudaMemcpy(rank->numbers, numbers, sizeof numbers, cudaMemcpyHostToDevice));
}

static void sum(const struct rank *ranks, int count)
{
    float sums[COUNT];
    const int factor = RANKS * (RANKS + 1) / 2;
    REQUIRE(ncclGroupStart());
    for (const struct rank *rank = ranks; rank < ranks + count; rank++)
        REQUIRE(ncclAllReduce(rank->numbers, rank->numbers, COUNT, ncclFloat, ncclSum, rank->communicator, rank->stream));
    REQUIRE(ncclGroupEnd());
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        REQUIRE(cudaStreamSynchronize(rank->stream));
        REQUIRE(cudaMemcpy(sums, rank->numbers, sizeof sums, cudaMemcpyDeviceToHost));
        for (int i = 0; i < COUNT; i++)
            REQUIRE(sums[i] != (float)(i * factor));
    }
    for (const struct rank *rank = ranks; rank < ranks + count; rank++)
        REQUIRE(ncclCommDestroy(rank->communicator));
}

static void in_one_process(void)
{
    struct rank ranks[RANKS];
    ncclComm_t communicators[RANKS];
    REQUIRE(ncclCommInitAll(communicators, RANKS, NULL));
    for (int number = 0; number < RANKS; number++) {
        ranks[number].communicator = communicators[number];
        prepare(&ranks[number], number);
    }
    sum(ranks, RANKS);
}

/* The first rank makes the id, and writes it to the pipe for each. */
static void as_rank(int number, const int line[2])
{
    struct rank rank;
    ncclUniqueId id;
    if (!number)
        REQUIRE(ncclGetUniqueId(&id));
    for (int i = 0; !number && i < RANKS; i++)
        REQUIRE(write(line[1], &id, sizeof id) != sizeof id);
    close(line[1]);
    REQUIRE(read(line[0], &id, sizeof id) != sizeof id);
    prepare(&rank, number);
    REQUIRE(ncclCommInitRank(&rank.communicator, RANKS, id, number));
    sum(&rank, 1);
}

int main(void)
{
    int line[2];
    REQUIRE(pipe(line));
    for (int number = 0; number < RANKS; number++) {
        if (!fork()) {
            as_rank(number, line);
            return EXIT_SUCCESS;
        }
    }
    for (int number = 0, status; number < RANKS; number++)
        REQUIRE(wait(&status) < 0 || status);
    in_one_process();
    puts("PASS");
}
