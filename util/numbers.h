/* How numbers are written: in text, and a version X.Y as one number. */
#pragma once

enum { DECIMAL = 10, HEXADECIMAL = 16 };

/* A release of the driver API or of the runtime: 12040 is 12.4. */
enum { CUDA_MAJOR_UNIT = 1000, CUDA_MINOR_UNIT = 10 };

static inline unsigned cuda_version(unsigned major, unsigned minor)
{
    return major * CUDA_MAJOR_UNIT + minor * CUDA_MINOR_UNIT;
}

static inline unsigned cuda_major(unsigned version)
{
    return version / CUDA_MAJOR_UNIT;
}

static inline unsigned cuda_minor(unsigned version)
{
    return version % CUDA_MAJOR_UNIT / CUDA_MINOR_UNIT;
}

/* An architecture or a version of PTX: 86 is 8.6. */
enum { SHORT_MAJOR_UNIT = 10 };

static inline unsigned short_version(unsigned major, unsigned minor)
{
    return major * SHORT_MAJOR_UNIT + minor;
}

static inline unsigned short_major(unsigned version)
{
    return version / SHORT_MAJOR_UNIT;
}

static inline unsigned short_minor(unsigned version)
{
    return version % SHORT_MAJOR_UNIT;
}
