/* The one type that both APIs define. The guard is NVIDIA's, so that a program may mix its headers with these. */
#pragma once

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st {
    char bytes[16];
} CUuuid;
#endif
