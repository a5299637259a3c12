/* Memory in huge pages, for a short job that would otherwise spend much of its time on page faults. Threads may share
 * it. It only speeds things up: when it has nothing to give, the job turns to malloc. */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum { RESERVE_SIZES = 23 }; /* blocks have a power of two bytes, with an exponent below this */

/* All zero is a reserve with nothing to give. */
struct reserve {
    char *mapping, *next, *end;
    pthread_mutex_t lock;
    void *spare[RESERVE_SIZES]; /* lists of blocks, each of which starts with the address of the next */
};

void reserve_open(struct reserve *reserve);

/* Ends the life of all blocks. */
void reserve_close(struct reserve *reserve);

/* Gives a block of at least `*bytes` and says how many it has, or gives NULL. */
void *reserve_take(struct reserve *reserve, size_t *bytes);
void reserve_give_back(struct reserve *reserve, void *block, size_t bytes);
