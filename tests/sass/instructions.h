/* A short way to write instructions in tests. */
#pragma once

#include "sass/sass.h"

/* clang-format off */
#define NO_OPERAND {SASS_NONE}
#define R(number, ...) {SASS_REGISTER, number, __VA_ARGS__}
#define UR(number) {SASS_UNIFORM, number}
#define P(number, ...) {SASS_PREDICATE, number, __VA_ARGS__}
#define IMMEDIATE(bits, ...) {SASS_IMMEDIATE, .value = (bits), __VA_ARGS__}
#define CONSTANT(bank, offset) {SASS_CONSTANT, bank, .value = (offset)}
#define TO(...) .destinations = {__VA_ARGS__}
#define FROM(...) .sources = {__VA_ARGS__}
#define WITH(...) .modifiers = {__VA_ARGS__}
#define INSTRUCTION(name, ...) ((struct sass_instruction){SASS_##name, __VA_ARGS__})
/* clang-format on */
