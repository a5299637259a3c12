/* The file of a trace. It is whole JSON after each write, so it stays so if the command itself is killed. A program can
 * launch a million kernels a second, which printf could not keep up with. */
#pragma once

#include "util/macros.h"

#include <string.h>

/* It exits if the file cannot be written, and changes no file that is there. */
void output_open(const char *path);

/* One of these two follows. The second leaves all as it was. */
void output_start(void);
void output_abandon(void);

void output_flush(void);

/* Gives 0, or the errno value of the first write that failed. The events from there on are missing. */
int output_close(void);

/* An event is written from the pointer that the first gives. It has room for that many bytes and OWN_EVENT_BYTES, which
 * hold all its numbers and an escaped note. */
enum { OWN_EVENT_BYTES = 32 << 10 };
char *event_begin(size_t text_bytes);
void event_end(char *end);

#define PUT(at, literal) mempcpy(at, literal, sizeof(literal) - 1)
char *put_number(char *at, uint64_t number);
char *put_microseconds(char *at, uint64_t nanoseconds);
