/* The two ways in which a library speaks. It says nothing unless a variable asks for it. */
#pragma once

#include "util/macros.h"

/* Writes one line to CUDA_LOG_FILE (`stdout`, `stderr` or a path): what failed, why, and the remedy. */
PRINTF_LIKE(1, 2) void log_error(const char *format, ...);

/* The same for something that the user may want to know although no call fails. */
PRINTF_LIKE(1, 2) void log_note(const char *format, ...);

/* If set, it too gets each line of the log, without the newline. Set it before there are other threads. */
extern void (*log_listener)(bool is_error, char *line);

/* While it is set, what this thread logs is dropped. */
extern _Thread_local bool log_muted;

/* Whether anyone gets the log, for reasons that are costly to work out. */
bool log_enabled(void);

/* The words of DOORBELL_DEBUG. The last two print nothing. One has the compiler check its own work, and the other has a
 * Hopper GPU driven as the other generations are. */
enum trace_topic { TRACE_API, TRACE_IOCTL, TRACE_PUSH, TRACE_JIT, TRACE_CACHE, TRACE_VERIFY, TRACE_PLAIN };

/* One bit for each topic, read once when the library is loaded. */
extern unsigned trace_topics;

/* Tells stderr of each word that is no topic. It is left to the driver, since every preloaded process reads the topics.
 */
void trace_note_unknown_topics(void);

static inline bool trace_enabled(enum trace_topic topic)
{
    return UNLIKELY(trace_topics >> topic & 1);
}

/* Writes one line to stderr. The arguments are evaluated only if the topic is on. */
#define TRACE(topic, ...) (trace_enabled(topic) ? trace_line(topic, __VA_ARGS__) : (void)0)
PRINTF_LIKE(2, 3) void trace_line(enum trace_topic topic, const char *format, ...);
