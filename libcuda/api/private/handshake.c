/* At start-up NVIDIA's runtime asks the driver for a digest of what both can see: versions, process, thread, the
 * addresses of two tables, the time and the GPUs. It gives up with error 103 if its own digest differs.
 *
 * The digest is HMAC (RFC 2104) over MD2. The key, the message and the two fixed answers are as ZLUDA's
 * dark_api/src/lib.rs describes them. */
#include "libcuda/api.h"
#include "libcuda/api/private/tables.h"

#include <md2.h>
#include <string.h>
#include <unistd.h>

enum { HMAC_INNER_PAD = 0x36, HMAC_OUTER_PAD = 0x5c };
_Static_assert(DIGEST_BYTES == MD2_DIGEST_LENGTH, "the answer is one digest");

struct process_message {
    uint32_t driver_version, runtime_version, process, thread;
    struct handshake_tables tables;
    uint64_t seconds;
};

struct device_message {
    CUuuid uuid;
    int pci_domain, pci_bus, pci_device;
};

/* The key is one block of MD2 long. */
static void begin_keyed(MD2_CTX *hash, uint8_t pad)
{
    uint8_t key[DIGEST_BYTES] = {0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52,
                                 0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f};
    for (size_t i = 0; i < sizeof key; i++)
        key[i] ^= pad;
    MD2Init(hash);
    MD2Update(hash, key, sizeof key);
}

static CUresult add_device(MD2_CTX *hash, CUdevice device)
{
    struct device_message message;
    TRY(api_cuDeviceGetUuid_v2(&message.uuid, device));
    TRY(api_cuDeviceGetAttribute(&message.pci_domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, device));
    TRY(api_cuDeviceGetAttribute(&message.pci_bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
    TRY(api_cuDeviceGetAttribute(&message.pci_device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device));
    MD2Update(hash, (const uint8_t *)&message, sizeof message);
    return CUDA_SUCCESS;
}

CUresult handshake_answer(const struct handshake_tables *tables, uint32_t runtime_version, uint64_t seconds,
                          uint8_t answer[DIGEST_BYTES])
{
    /* The runtime asks three times, with 0, 1 and 2 added to its version. The first two answers are fixed. */
    enum { ROUNDS_PER_VERSION = 10 };
    static const uint64_t fixed_answers[][2] = {{0x3341181c03cb675c, 0x8ed383aa1f4cd1e8},
                                                {0x1841181c03cb675c, 0x8ed383aa1f4cd1e8}};
    unsigned round = runtime_version % ROUNDS_PER_VERSION;
    if (round < COUNT_OF(fixed_answers)) {
        memcpy(answer, fixed_answers[round], DIGEST_BYTES);
        return CUDA_SUCCESS;
    }

    int driver_version;
    TRY(api_cuDriverGetVersion(&driver_version));
    struct process_message message = {driver_version, runtime_version, getpid(), pthread_self(), *tables, seconds};
    MD2_CTX hash;
    uint8_t inner[DIGEST_BYTES];
    begin_keyed(&hash, HMAC_INNER_PAD);
    MD2Update(&hash, (const uint8_t *)&message, sizeof message);
    for (unsigned device = 0; device < device_count; device++)
        TRY(add_device(&hash, device));
    MD2Final(inner, &hash);

    begin_keyed(&hash, HMAC_OUTER_PAD);
    MD2Update(&hash, inner, sizeof inner);
    MD2Final(answer, &hash);
    return CUDA_SUCCESS;
}
