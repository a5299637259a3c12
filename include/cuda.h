/* The CUDA 13.5 driver API. Names, values and layouts are those of NVIDIA's ABI, so that a program built with either
 * header runs on either driver. docs/coverage.md lists what is implemented. */
#pragma once

#include "cuda_driver/base.h"
#include "cuda_driver/context.h"
#include "cuda_driver/copy.h"
#include "cuda_driver/device.h"
#include "cuda_driver/driver.h"
#include "cuda_driver/errors.h"
#include "cuda_driver/graph.h"
#include "cuda_driver/launch.h"
#include "cuda_driver/memory.h"
#include "cuda_driver/module.h"
#include "cuda_driver/older.h"
#include "cuda_driver/resources.h"
#include "cuda_driver/stream.h"
#include "cuda_driver/texture.h"
#include "cuda_driver/virtual_memory.h"
