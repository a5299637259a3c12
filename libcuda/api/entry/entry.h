/* What an implementation of an entry point may know about the call that it serves. The generated "libcuda/api.h"
 * includes this and declares the implementations. */
#pragma once

#include "util/macros.h"

#include <cuda.h>

/* Keeps the call's failure out of the log. It is for an answer that libraries probe for, and expect. */
CUresult expected_refusal(CUresult result);

/* The name of a result's enumerator, for logs. Never null. */
const char *result_name(CUresult result);
