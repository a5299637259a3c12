#include "libcuda/context/capture_hooks.h"

struct capture_hooks capture_hooks;
