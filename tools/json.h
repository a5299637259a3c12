/* Prints one JSON value on stdout. `key` is NULL inside an array and for the outermost value. */
#pragma once

#include "util/macros.h"

/* What stands between the quotes for any bytes, to be freed. It is safe for a terminal too. */
char *json_escape(const char *text);

void json_open(const char *key, char bracket); /* '{' or '[' */
void json_close(char bracket);
void json_text(const char *key, const char *text); /* null for NULL or "" */
void json_number(const char *key, uint64_t number);
void json_bool(const char *key, bool value);
