/* The runtime's functions that a kernel may call, as it does to launch another. The toolkit has them in libcudadevrt,
 * which ends in calls to NVIDIA's driver that have no public interface. So the driver supplies these functions whole.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The driver's name for the function that a symbol stands for, such as "LaunchDeviceV2". NULL if it supplies none. */
const char *device_api_routine(const char *symbol);

/* Whether it is one of libcudadevrt's calls to NVIDIA's driver that only those functions make, or the ones for
 * grids on several devices. */
bool is_device_api_system_call(const char *symbol);

/* What kernels cannot do here, as a phrase, if the symbol is a function for that. Else NULL. */
const char *device_api_lack(const char *symbol);

/* The same for the first such function that a cubin or PTX names. */
const char *device_api_lack_in(const void *code, size_t size);

/* Whether a cubin or PTX launches kernels. */
bool device_api_launches_in(const void *code, size_t size);

/* Whether a cubin or PTX holds libcudadevrt, and whether an archive holds that alone. */
bool holds_device_library(const void *code, size_t size);
bool is_device_library_archive(const void *archive, size_t size);
