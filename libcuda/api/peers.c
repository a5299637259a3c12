/* The entry points of peer access. */
#include "libcuda/api/arguments.h"
#include "libcuda/device/peer.h"
#include "libcuda/memory/peer_access.h"

static CUresult describe(CUdevice ordinal, CUdevice peer_ordinal, struct kmd_peer_facts *facts)
{
    struct device *device, *peer;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(device_from_ordinal(peer_ordinal, &peer));
    return peers_describe(device, peer, facts);
}

CUresult api_cuDeviceCanAccessPeer(int *can_access, CUdevice ordinal, CUdevice peer)
{
    struct kmd_peer_facts facts;
    TRY(describe(ordinal, peer, &facts));
    return ANSWER(can_access, facts.has_access);
}

CUresult api_cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice ordinal, CUdevice peer)
{
    struct kmd_peer_facts facts;
    TRY(describe(ordinal, peer, &facts));
    if (ordinal == peer)
        return fail(CUDA_ERROR_INVALID_DEVICE, "a device is not its own peer");
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
        return ANSWER(value, facts.has_access && !facts.is_nvlink); /* 0 is best */
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED: return ANSWER(value, facts.has_access);
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED: return ANSWER(value, facts.has_atomics);
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED: return ANSWER(value, false);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

/* What PTX has of an operation. */
static unsigned forms_of(CUatomicOperation operation)
{
    const unsigned signs = CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_UNSIGNED,
                   sizes = CU_ATOMIC_CAPABILITY_SCALAR_32 | CU_ATOMIC_CAPABILITY_SCALAR_64;
    switch (operation) {
    case CU_ATOMIC_OPERATION_INTEGER_INCREMENT:
    case CU_ATOMIC_OPERATION_INTEGER_DECREMENT:
        return CU_ATOMIC_CAPABILITY_UNSIGNED | CU_ATOMIC_CAPABILITY_SCALAR_32 | CU_ATOMIC_CAPABILITY_REDUCTION;
    case CU_ATOMIC_OPERATION_EXCHANGE:
    case CU_ATOMIC_OPERATION_CAS: return signs | sizes;
    case CU_ATOMIC_OPERATION_FLOAT_ADD: return sizes | CU_ATOMIC_CAPABILITY_REDUCTION;
    case CU_ATOMIC_OPERATION_FLOAT_MIN:
    case CU_ATOMIC_OPERATION_FLOAT_MAX: return 0;
    default: return signs | sizes | CU_ATOMIC_CAPABILITY_REDUCTION;
    }
}

CUresult api_cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities, const CUatomicOperation *operations,
                                              unsigned count, CUdevice ordinal, CUdevice peer)
{
    int has_atomics = false;
    TRY(api_cuDeviceGetP2PAttribute(&has_atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, ordinal, peer));
    TRY(api_cuDeviceGetHostAtomicCapabilities(capabilities, operations, count, ordinal));
    for (unsigned i = 0; i < count; i++)
        capabilities[i] = has_atomics ? forms_of(operations[i]) : 0;
    return CUDA_SUCCESS;
}

static CUresult find_peer(CUcontext handle, struct context **peer)
{
    *peer = NULL;
    return handle ? context_from_handle(handle, peer) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxEnablePeerAccess(CUcontext handle, unsigned flags)
{
    struct context *context, *peer;
    TRY(context_current(&context));
    TRY(find_peer(handle, &peer));
    return flags ? CUDA_ERROR_INVALID_VALUE : peer_access_enable(context, peer);
}

CUresult api_cuCtxDisablePeerAccess(CUcontext handle)
{
    struct context *context, *peer;
    TRY(context_current(&context));
    TRY(find_peer(handle, &peer));
    return peer_access_disable(context, peer);
}
