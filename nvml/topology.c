/* How the GPUs are connected. All lie under one host bridge, and with NVLink each has one link to each other. */
#include "nvml/library.h"

enum { LINK_TO_GPU = 0, MICROSECOND = 1000, MICROSECONDS_PER_SECOND = 1000000 };
enum { PCI_GENERATION_MASK = 0xf, PCI_LANES_SHIFT = 4, PCI_LANES_MASK = 0x3f };

static unsigned link_count(void)
{
    return machine->links == LINKS_NVLINK ? machine->gpus - 1 : 0;
}

static enum nvml_result check_link(const struct nvml_device *device, unsigned link)
{
    TRY(check_device(device));
    return !link_count() ? NVML_NOT_SUPPORTED : link < link_count() ? NVML_SUCCESS : NVML_INVALID_ARGUMENT;
}

static struct nvml_device *far_end(const struct nvml_device *device, unsigned link)
{
    return &nvml_devices[link + (link >= device->index)];
}

enum nvml_result nvmlDeviceGetP2PStatus(struct nvml_device *one, struct nvml_device *other, unsigned question,
                                        unsigned *status)
{
    TRY(check_device(one) ?: check_device(other));
    if (question > NVML_PEER_PCI)
        return NVML_INVALID_ARGUMENT;
    if (machine->links == LINKS_NONE && one != other)
        return ANSWER(status, NVML_PEER_CHIPSET_NOT_SUPPORTED);
    bool needs_nvlink = question == NVML_PEER_NVLINK || question == NVML_PEER_ATOMICS;
    return ANSWER(status, needs_nvlink && !link_count() ? NVML_PEER_NOT_SUPPORTED : NVML_PEER_OK);
}

enum nvml_result nvmlDeviceGetTopologyCommonAncestor(struct nvml_device *one, struct nvml_device *other,
                                                     unsigned *level)
{
    TRY(check_device(one) ?: check_device(other));
    return ANSWER(level, one == other ? NVML_ON_ONE_BOARD : NVML_ON_ONE_HOST_BRIDGE);
}

enum nvml_result nvmlDeviceOnSameBoard(struct nvml_device *one, struct nvml_device *other, int *is_same)
{
    return check_device(one) ?: check_device(other) ?: ANSWER(is_same, one == other);
}

enum nvml_result nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, unsigned *is_active)
{
    return check_link(device, link) ?: ANSWER(is_active, true);
}

/* Programs ask this of every link that a chip could have. */
enum nvml_result nvmlDeviceGetNvLinkCapability(struct nvml_device *device, unsigned link, unsigned question,
                                               unsigned *answer)
{
    TRY(check_device(device));
    if (link >= link_count())
        return NVML_NOT_SUPPORTED;
    if (question > NVML_LINK_IS_VALID)
        return NVML_INVALID_ARGUMENT;
    return ANSWER(answer, question == NVML_LINK_HAS_PEER_ACCESS || question == NVML_LINK_HAS_PEER_ATOMICS ||
                              question == NVML_LINK_IS_VALID);
}

enum nvml_result nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link, struct nvml_pci *pci)
{
    return check_link(device, link) ?: nvmlDeviceGetPciInfo_v3(far_end(device, link), pci);
}

enum nvml_result nvmlDeviceGetNvLinkRemotePciInfo(struct nvml_device *device, unsigned link, struct nvml_pci *pci)
{
    return check_link(device, link) ?: nvmlDeviceGetPciInfo_v2(far_end(device, link), pci);
}

enum nvml_result nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link, unsigned *type)
{
    return check_link(device, link) ?: ANSWER(type, LINK_TO_GPU);
}

/* These two are in the register of link capabilities, which the module reports too. */
enum nvml_result nvmlDeviceGetCurrPcieLinkGeneration(struct nvml_device *device, unsigned *generation)
{
    return check_device(device) ?: ANSWER(generation, machine->chip->link_capabilities & PCI_GENERATION_MASK);
}
ALSO_NAMED(nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);

enum nvml_result nvmlDeviceGetCurrPcieLinkWidth(struct nvml_device *device, unsigned *lanes)
{
    return check_device(device) ?: ANSWER(lanes, machine->chip->link_capabilities >> PCI_LANES_SHIFT & PCI_LANES_MASK);
}
ALSO_NAMED(nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetMaxPcieLinkWidth);

enum nvml_result nvmlDeviceGetGpuFabricInfoV(struct nvml_device *device, struct nvml_fabric *fabric)
{
    TRY(fabric ? check_device(device) : NVML_INVALID_ARGUMENT);
    if ((uint16_t)fabric->version < sizeof *fabric)
        return NVML_VERSION_MISMATCH;
    *fabric = (struct nvml_fabric){fabric->version};
    return NVML_SUCCESS;
}

static enum nvml_result read_field(struct nvml_device *device, struct nvml_field *field)
{
    switch (field->id) {
    case NVML_FIELD_LINK_COUNT: field->value = link_count(); return NVML_SUCCESS;
    case NVML_FIELD_LINK_STATE: field->value = field->scope < link_count(); return check_link(device, field->scope);
    default: return NVML_NOT_SUPPORTED;
    }
}

enum nvml_result nvmlDeviceGetFieldValues(struct nvml_device *device, int count, struct nvml_field *fields)
{
    struct timespec now;
    TRY(fields && count > 0 ? check_device(device) : NVML_INVALID_ARGUMENT);
    clock_gettime(CLOCK_REALTIME, &now);
    for (struct nvml_field *field = fields; field < fields + count; field++) {
        *field = (struct nvml_field){field->id, field->scope,
                                     now.tv_sec * MICROSECONDS_PER_SECOND + now.tv_nsec / MICROSECOND,
                                     .type = NVML_TYPE_UNSIGNED};
        field->result = read_field(device, field);
    }
    return NVML_SUCCESS;
}
