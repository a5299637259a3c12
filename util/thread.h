/* The threads that a library starts itself. */
#pragma once

#include "util/macros.h"

#include <pthread.h>

/* Starts a thread, named "doorbell", that takes none of the program's signals. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument);
