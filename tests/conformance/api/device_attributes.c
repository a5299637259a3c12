/* Every device attribute. The transcript is specific to the card model. */
#include "conform.h"

enum { FIRST_AFTER_13_0 = CU_DEVICE_ATTRIBUTE_ATOMIC_REDUCTION_SUPPORTED };

/* The build lists the names from cuda.h. A later alias of a value does not replace the first name. */
static const struct {
    int value;
    const char *name;
} names[] = {
#define ATTRIBUTE(name) {CU_DEVICE_ATTRIBUTE_##name, #name},
#include "attributes.inc"
};

static const char *name_of(int attribute)
{
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i].value == attribute && attribute < FIRST_AFTER_13_0)
            return names[i].name;
    return "(unnamed)";
}

/* These depend on the slot, the host or its administrator, so only the status is shown. */
static int depends_on_machine(const char *name)
{
    static const char *const parts[] = {"PCI_",         "NUMA",      "BOARD_GROUP",
                                        "PAGEABLE",     "RDMA",      "DMA_BUF",
                                        "FABRIC",       "MULTICAST", "MEMPOOL_SUPPORTED_HANDLE",
                                        "COMPUTE_MODE", "ECC_",      "MPS_"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strstr(name, parts[i]))
            return 1;
    return 0;
}

int main(void)
{
    int value;
    char text[256];
    CUdevice device;
    CUuuid uuid;
    size_t total;

    begin();
    NEED(cuInit(0));
    for (int attribute = 0; attribute <= FIRST_AFTER_13_0; attribute++) {
        const char *name = name_of(attribute);
        CUresult status = cuDeviceGetAttribute(&value, (CUdevice_attribute)attribute, 0);
        if (depends_on_machine(name))
            SHOW(label("%d %s", attribute, name), status);
        else
            SHOW_INT(label("%d %s", attribute, name), status, value);
    }
    SHOW("attribute 9999", cuDeviceGetAttribute(&value, (CUdevice_attribute)9999, 0));
    SHOW("attribute of device 99", cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
    SHOW_BOOL("name is not empty", cuDeviceGetName(text, sizeof text, 0), text[0] != 0);
    memset(text, 'x', sizeof text);
    SHOW_INT("length of the name in 4 bytes", cuDeviceGetName(text, 4, 0), strnlen(text, 8));
    SHOW("cuDeviceGetUuid", cuDeviceGetUuid(&uuid, 0));
    SHOW_BOOL("total memory is over 1 GiB", cuDeviceTotalMem(&total, 0), total > 1024 * MIB);
    NEED(cuDeviceGetPCIBusId(text, sizeof text, 0));
    SHOW_INT("device found by its bus id", cuDeviceGetByPCIBusId(&device, text), device);
    SHOW("device of a malformed bus id", cuDeviceGetByPCIBusId(&device, "nonsense"));
    SHOW_INT("peer access to itself", cuDeviceCanAccessPeer(&value, 0, 0), value);
    return 0;
}
