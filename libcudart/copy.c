/* Copies and fills. A call and its Async twin share one function, whose `stream` is null for the blocking one.
 * As in NVIDIA's runtime, most copies of nothing succeed whatever their other arguments are. */
#include "libcudart/copy.h"

#include "libcudart/array.h"
#include "libcudart/registry.h"

/* Calls the driver's blocking function, or its twin with the stream as one more argument. */
#define CALL_EITHER(stream, blocking, asynchronous, ...) \
    ((stream) ? CALL_IN_CONTEXT(asynchronous, __VA_ARGS__, *(stream)) : CALL_IN_CONTEXT(blocking, __VA_ARGS__))

static const struct {
    CUmemorytype from, to;
} directions[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

/* `..._on_device` is true for an end that is known to be there, such as an array or a variable. */
static cudaError_t check_kind(enum cudaMemcpyKind kind, bool to_on_device, bool from_on_device)
{
    REFUSE_IF(kind >= COUNT_OF(directions), cudaErrorInvalidMemcpyDirection, "%d is not a cudaMemcpyKind", kind);
    REFUSE_IF((to_on_device && directions[kind].to == CU_MEMORYTYPE_HOST) ||
                  (from_on_device && directions[kind].from == CU_MEMORYTYPE_HOST),
              cudaErrorInvalidMemcpyDirection, "the kind of a copy puts an array or a variable on the host");
    return cudaSuccess;
}

/* ---- Runs of bytes ---- */

static cudaError_t copy_bytes(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                              const cudaStream_t *stream)
{
    if (!bytes)
        return context_enter();
    TRY(check_kind(kind, false, false));
    CUdeviceptr target = device_address(to), source = device_address(from);
    switch (kind) {
    case cudaMemcpyHostToDevice: return CALL_EITHER(stream, cuMemcpyHtoD, cuMemcpyHtoDAsync, target, from, bytes);
    case cudaMemcpyDeviceToHost: return CALL_EITHER(stream, cuMemcpyDtoH, cuMemcpyDtoHAsync, to, source, bytes);
    case cudaMemcpyDeviceToDevice: return CALL_EITHER(stream, cuMemcpyDtoD, cuMemcpyDtoDAsync, target, source, bytes);
    default: return CALL_EITHER(stream, cuMemcpy, cuMemcpyAsync, target, source, bytes);
    }
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    return copy_bytes(to, from, bytes, kind, NULL);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_bytes(to, from, bytes, kind, &stream);
}

static cudaError_t copy_peer(void *to, int to_device, const void *from, int from_device, size_t bytes,
                             const cudaStream_t *stream)
{
    CUcontext to_context, from_context;
    if (!bytes)
        return context_enter();
    TRY(context_of_device(to_device, &to_context));
    TRY(context_of_device(from_device, &from_context));
    return CALL_EITHER(stream, cuMemcpyPeer, cuMemcpyPeerAsync, device_address(to), to_context, device_address(from),
                       from_context, bytes);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    return copy_peer(to, to_device, from, from_device, bytes, NULL);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                cudaStream_t stream)
{
    return copy_peer(to, to_device, from, from_device, bytes, &stream);
}

/* ---- Variables ---- */

cudaError_t copy_symbol_as_target(void **to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    TRY(registry_variable_range(symbol, offset, bytes, to));
    return check_kind(kind, true, false);
}

cudaError_t copy_symbol_as_source(void **from, const void *symbol, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind kind)
{
    TRY(registry_variable_range(symbol, offset, bytes, from));
    return check_kind(kind, false, true);
}

static cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    void *to;
    if (!bytes)
        return context_enter();
    TRY(copy_symbol_as_target(&to, symbol, bytes, offset, kind));
    return copy_bytes(to, from, bytes, kind, stream);
}

static cudaError_t copy_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                                    const cudaStream_t *stream)
{
    void *from;
    if (!bytes)
        return context_enter();
    TRY(copy_symbol_as_source(&from, symbol, bytes, offset, kind));
    return copy_bytes(to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return copy_to_symbol(symbol, from, bytes, offset, kind, NULL);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset,
                                    enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_to_symbol(symbol, from, bytes, offset, kind, &stream);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    return copy_from_symbol(to, symbol, bytes, offset, kind, NULL);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_from_symbol(to, symbol, bytes, offset, kind, &stream);
}

/* ---- Rectangles and boxes ---- */

/* One end of a box: an array, or pitched memory. Here x always counts bytes. */
struct end {
    cudaArray_const_t array;
    struct cudaPitchedPtr memory;
    struct cudaPos at;
    bool is_array; /* by the call's own parameters, even if `array` is null */
};

static struct end memory_end(const void *pointer, size_t pitch, size_t height)
{
    return (struct end){.memory = {(void *)pointer, pitch, pitch, height}};
}

static struct end array_end(cudaArray_const_t array, size_t x_bytes, size_t y)
{
    return (struct end){.array = array, .at = {x_bytes, y}, .is_array = true};
}

static cudaError_t check_end(const struct end *end, struct cudaExtent box)
{
    REFUSE_IF(!end->array == !end->memory.ptr, cudaErrorInvalidValue,
              "each end of a copy needs either an array or a pointer");
    if (end->array)
        return cudaSuccess;
    REFUSE_IF((box.height > 1 || box.depth > 1) && box.width > end->memory.pitch, cudaErrorInvalidPitchValue,
              "rows of %zu bytes do not fit a pitch of %zu", box.width, end->memory.pitch);
    REFUSE_IF(box.depth > 1 && box.height > end->memory.ysize, cudaErrorInvalidPitchValue,
              "%zu rows do not fit layers of %zu", box.height, end->memory.ysize);
    return cudaSuccess;
}

static bool is_empty(struct cudaExtent box)
{
    return !box.width || !box.height || !box.depth;
}

/* The pitch of a single row and the height of a single layer are never used, so programs leave them zero. */
#define DESCRIBE_END(copy, side, end, type, box)                                                                   \
    do {                                                                                                           \
        (copy)->side##MemoryType = (end).array ? CU_MEMORYTYPE_ARRAY : (type);                                     \
        (copy)->side##Array = (CUarray)(end).array;                                                                \
        (copy)->side##Host = (type) == CU_MEMORYTYPE_HOST ? (end).memory.ptr : NULL;                               \
        (copy)->side##Device = (type) == CU_MEMORYTYPE_HOST ? 0 : device_address((end).memory.ptr);                \
        (copy)->side##Pitch = (end).array || (end).memory.pitch ? (end).memory.pitch : (box).width;                \
        (copy)->side##Height = (end).array || (end).memory.ysize ? (end).memory.ysize : (end).at.y + (box).height; \
        (copy)->side##XInBytes = (end).at.x;                                                                       \
        (copy)->side##Y = (end).at.y;                                                                              \
        (copy)->side##Z = (end).at.z;                                                                              \
    } while (0)

static cudaError_t describe(CUDA_MEMCPY3D *copy, struct end to, struct end from, struct cudaExtent box,
                            enum cudaMemcpyKind kind)
{
    TRY(check_kind(kind, to.array, from.array));
    *copy = (CUDA_MEMCPY3D){.WidthInBytes = box.width, .Height = box.height, .Depth = box.depth};
    if (is_empty(box))
        return cudaSuccess;
    TRY(check_end(&to, box));
    TRY(check_end(&from, box));
    DESCRIBE_END(copy, dst, to, directions[kind].to, box);
    DESCRIBE_END(copy, src, from, directions[kind].from, box);
    return cudaSuccess;
}

static bool copies_nothing(const CUDA_MEMCPY3D *copy)
{
    return is_empty(make_cudaExtent(copy->WidthInBytes, copy->Height, copy->Depth));
}

static cudaError_t submit(const CUDA_MEMCPY3D *copy, const cudaStream_t *stream)
{
    return copies_nothing(copy) ? context_enter() : CALL_EITHER(stream, cuMemcpy3D, cuMemcpy3DAsync, copy);
}

cudaError_t copy_describe_1d(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    return describe(copy, memory_end(to, bytes, 1), memory_end(from, bytes, 1), make_cudaExtent(bytes, 1, 1), kind);
}

/* The bytes in one step of x at each end and in the width: an array's element, else one. */
struct units {
    size_t to, from, width;
};

static cudaError_t find_units(struct units *units, CUarray to, CUarray from)
{
    *units = (struct units){1, 1, 1};
    if (to)
        TRY(array_element_bytes(to, &units->to));
    if (from)
        TRY(array_element_bytes(from, &units->from));
    REFUSE_IF(to && from && units->to != units->from, cudaErrorInvalidValue,
              "a copy between arrays needs elements of one size, not %zu and %zu bytes", units->from, units->to);
    units->width = MAX(units->to, units->from);
    return cudaSuccess;
}

cudaError_t copy_describe_3d(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *wanted)
{
    struct units units;
    NEED(wanted);
    TRY(find_units(&units, (CUarray)wanted->dstArray, (CUarray)wanted->srcArray));
    struct end to = {wanted->dstArray, wanted->dstPtr, wanted->dstPos};
    struct end from = {wanted->srcArray, wanted->srcPtr, wanted->srcPos};
    struct cudaExtent box = wanted->extent;
    to.at.x *= units.to;
    from.at.x *= units.from;
    box.width *= units.width;
    return describe(copy, to, from, box, wanted->kind);
}

static void *pointer_of_end(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return type == CU_MEMORYTYPE_ARRAY ? NULL : type == CU_MEMORYTYPE_HOST ? (void *)host : device_pointer_of(device);
}

static enum cudaMemcpyKind kind_of(const CUDA_MEMCPY3D *copy)
{
    bool to_host = copy->dstMemoryType == CU_MEMORYTYPE_HOST;
    if (copy->srcMemoryType == CU_MEMORYTYPE_UNIFIED || copy->dstMemoryType == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (copy->srcMemoryType == CU_MEMORYTYPE_HOST)
        return to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    return to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

cudaError_t copy_read_3d(struct cudaMemcpy3DParms *found, const CUDA_MEMCPY3D *copy)
{
    struct units units;
    CUarray to = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY ? copy->dstArray : NULL;
    CUarray from = copy->srcMemoryType == CU_MEMORYTYPE_ARRAY ? copy->srcArray : NULL;
    NEED(found);
    TRY(find_units(&units, to, from));
    *found = (struct cudaMemcpy3DParms){
        .srcArray = (cudaArray_t)from,
        .srcPos = {copy->srcXInBytes / units.from, copy->srcY, copy->srcZ},
        .srcPtr = {pointer_of_end(copy->srcMemoryType, copy->srcHost, copy->srcDevice), copy->srcPitch, 0,
                   copy->srcHeight},
        .dstArray = (cudaArray_t)to,
        .dstPos = {copy->dstXInBytes / units.to, copy->dstY, copy->dstZ},
        .dstPtr = {pointer_of_end(copy->dstMemoryType, copy->dstHost, copy->dstDevice), copy->dstPitch, 0,
                   copy->dstHeight},
        .extent = {copy->WidthInBytes / units.width, copy->Height, copy->Depth},
        .kind = kind_of(copy),
    };
    return cudaSuccess;
}

static cudaError_t copy_box(const struct cudaMemcpy3DParms *wanted, const cudaStream_t *stream)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_describe_3d(&copy, wanted));
    return submit(&copy, stream);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy)
{
    return copy_box(copy, NULL);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    return copy_box(copy, &stream);
}

static cudaError_t copy_box_peer(const struct cudaMemcpy3DPeerParms *wanted, const cudaStream_t *stream)
{
    /* The two differ only in that the second has contexts where the first has reserved words. */
    union {
        CUDA_MEMCPY3D plain;
        CUDA_MEMCPY3D_PEER peer;
    } copy;
    NEED(wanted);
    struct cudaMemcpy3DParms plain = {wanted->srcArray, wanted->srcPos, wanted->srcPtr, wanted->dstArray,
                                      wanted->dstPos,   wanted->dstPtr, wanted->extent, cudaMemcpyDeviceToDevice};
    TRY(copy_describe_3d(&copy.plain, &plain));
    TRY(context_of_device(wanted->srcDevice, &copy.peer.srcContext));
    TRY(context_of_device(wanted->dstDevice, &copy.peer.dstContext));
    return copies_nothing(&copy.plain) ? cudaSuccess
                                       : CALL_EITHER(stream, cuMemcpy3DPeer, cuMemcpy3DPeerAsync, &copy.peer);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *copy)
{
    return copy_box_peer(copy, NULL);
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *copy, cudaStream_t stream)
{
    return copy_box_peer(copy, &stream);
}

static cudaError_t copy_rectangle(struct end to, struct end from, size_t width, size_t height, enum cudaMemcpyKind kind,
                                  const cudaStream_t *stream)
{
    CUDA_MEMCPY3D copy;
    if (!width || !height)
        return context_enter();
    REFUSE_IF((to.is_array && !to.array) || (from.is_array && !from.array), cudaErrorInvalidResourceHandle,
              "the array of a copy is null");
    TRY(describe(&copy, to, from, make_cudaExtent(width, height, 1), kind));
    return submit(&copy, stream);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind)
{
    return copy_rectangle(memory_end(to, to_pitch, height), memory_end(from, from_pitch, height), width, height, kind,
                          NULL);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_rectangle(memory_end(to, to_pitch, height), memory_end(from, from_pitch, height), width, height, kind,
                          &stream);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x_bytes, size_t y, const void *from, size_t pitch, size_t width,
                                size_t height, enum cudaMemcpyKind kind)
{
    return copy_rectangle(array_end(to, x_bytes, y), memory_end(from, pitch, height), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x_bytes, size_t y, const void *from, size_t pitch,
                                     size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_rectangle(array_end(to, x_bytes, y), memory_end(from, pitch, height), width, height, kind, &stream);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x_bytes, size_t y,
                                  size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_rectangle(memory_end(to, pitch, height), array_end(from, x_bytes, y), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x_bytes, size_t y,
                                       size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_rectangle(memory_end(to, pitch, height), array_end(from, x_bytes, y), width, height, kind, &stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x_bytes, size_t to_y, cudaArray_const_t from,
                                     size_t from_x_bytes, size_t from_y, size_t width, size_t height,
                                     enum cudaMemcpyKind kind)
{
    return copy_rectangle(array_end(to, to_x_bytes, to_y), array_end(from, from_x_bytes, from_y), width, height, kind,
                          NULL);
}

/* ---- Runs of bytes in arrays, which go on in the next row ---- */

static cudaError_t row_bytes_of(const struct end *end, size_t bytes, size_t *row_bytes)
{
    *row_bytes = SIZE_MAX;
    if (!end->array)
        return cudaSuccess;
    struct cudaExtent extent;
    TRY(cudaArrayGetInfo(NULL, &extent, NULL, (cudaArray_t)end->array));
    TRY(array_element_bytes((CUarray)end->array, row_bytes));
    *row_bytes *= extent.width;
    size_t rows = MAX(extent.height, 1);
    REFUSE_IF(end->at.x >= *row_bytes || end->at.y >= rows || bytes > (rows - end->at.y) * *row_bytes - end->at.x,
              cudaErrorInvalidValue, "%zu bytes from (%zu, %zu) do not fit the array", bytes, end->at.x, end->at.y);
    return cudaSuccess;
}

static void advance(struct end *end, size_t bytes, size_t row_bytes)
{
    if (end->array) {
        end->at.y += (end->at.x + bytes) / row_bytes;
        end->at.x = (end->at.x + bytes) % row_bytes;
    } else {
        end->memory.ptr = (char *)end->memory.ptr + bytes;
    }
}

static cudaError_t copy_run(struct end to, struct end from, size_t bytes, enum cudaMemcpyKind kind,
                            const cudaStream_t *stream)
{
    size_t to_row, from_row;
    TRY(row_bytes_of(&to, bytes, &to_row));
    TRY(row_bytes_of(&from, bytes, &from_row));
    while (bytes) {
        size_t width = MIN(bytes, MIN(to_row - to.at.x, from_row - from.at.x));
        bool whole_rows = (!to.array || width == to_row) && (!from.array || width == from_row);
        size_t height = whole_rows ? bytes / width : 1;
        to.memory.pitch = from.memory.pitch = width;
        TRY(copy_rectangle(to, from, width, height, kind, stream));
        advance(&to, width * height, to_row);
        advance(&from, width * height, from_row);
        bytes -= width * height;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x_bytes, size_t y, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind)
{
    return copy_run(array_end(to, x_bytes, y), memory_end(from, 0, 0), bytes, kind, NULL);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x_bytes, size_t y, const void *from, size_t bytes,
                                   enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_run(array_end(to, x_bytes, y), memory_end(from, 0, 0), bytes, kind, &stream);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x_bytes, size_t y, size_t bytes,
                                enum cudaMemcpyKind kind)
{
    return copy_run(memory_end(to, 0, 0), array_end(from, x_bytes, y), bytes, kind, NULL);
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x_bytes, size_t y, size_t bytes,
                                     enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_run(memory_end(to, 0, 0), array_end(from, x_bytes, y), bytes, kind, &stream);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x_bytes, size_t to_y, cudaArray_const_t from,
                                   size_t from_x_bytes, size_t from_y, size_t bytes, enum cudaMemcpyKind kind)
{
    return copy_run(array_end(to, to_x_bytes, to_y), array_end(from, from_x_bytes, from_y), bytes, kind, NULL);
}

/* ---- Fills ---- */

static cudaError_t fill_bytes(void *pointer, int value, size_t bytes, const cudaStream_t *stream)
{
    if (!bytes)
        return context_enter();
    return CALL_EITHER(stream, cuMemsetD8, cuMemsetD8Async, device_address(pointer), (unsigned char)value, bytes);
}

static cudaError_t fill_rectangle(void *pointer, size_t pitch, int value, size_t width, size_t height,
                                  const cudaStream_t *stream)
{
    if (!width || !height)
        return context_enter();
    return CALL_EITHER(stream, cuMemsetD2D8, cuMemsetD2D8Async, device_address(pointer), pitch, (unsigned char)value,
                       width, height);
}

static cudaError_t fill_box(struct cudaPitchedPtr memory, int value, struct cudaExtent box, const cudaStream_t *stream)
{
    if (is_empty(box))
        return context_enter();
    REFUSE_IF(box.depth > 1 && box.height > memory.ysize, cudaErrorInvalidValue, "%zu rows do not fit layers of %zu",
              box.height, memory.ysize);
    if (box.height == memory.ysize)
        return fill_rectangle(memory.ptr, memory.pitch, value, box.width, box.height * box.depth, stream);
    for (size_t z = 0; z < box.depth; z++)
        TRY(fill_rectangle((char *)memory.ptr + z * memory.ysize * memory.pitch, memory.pitch, value, box.width,
                           box.height, stream));
    return cudaSuccess;
}

cudaError_t cudaMemset(void *pointer, int value, size_t bytes)
{
    return fill_bytes(pointer, value, bytes, NULL);
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, cudaStream_t stream)
{
    return fill_bytes(pointer, value, bytes, &stream);
}

cudaError_t cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height)
{
    return fill_rectangle(pointer, pitch, value, width, height, NULL);
}

cudaError_t cudaMemset2DAsync(void *pointer, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream)
{
    return fill_rectangle(pointer, pitch, value, width, height, &stream);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr pitched, int value, struct cudaExtent extent)
{
    return fill_box(pitched, value, extent, NULL);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitched, int value, struct cudaExtent extent, cudaStream_t stream)
{
    return fill_box(pitched, value, extent, &stream);
}

cudaError_t cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t bytes,
                                          struct cudaMemcpyAttributes *attributes, cudaStream_t stream)
{
    return CALL_IN_CONTEXT(cuMemcpyWithAttributesAsync, device_address(to), device_address(from), bytes,
                           (CUmemcpyAttributes *)attributes, stream);
}
