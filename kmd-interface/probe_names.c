#include "kmd-interface/probe.h"

#include <pciaccess.h>
#include <stdio.h>
#include <string.h>
#include <xf86drm.h>

enum { MOST_DRM_DEVICES = 64 };

static void find_model(const struct probe_gpu *gpu, struct probe_names *names)
{
    struct pci_id_match match = {PROBE_NVIDIA_VENDOR, gpu->device_id, PCI_MATCH_ANY, PCI_MATCH_ANY};
    const char *model = NULL;
    pci_get_strings(&match, &model, NULL, NULL, NULL);
    snprintf(names->model, sizeof names->model, "%s", model ? model : "");
}

static void find_drm_node(const struct probe_gpu *gpu, struct probe_names *names)
{
    drmDevicePtr devices[MOST_DRM_DEVICES];
    int count = drmGetDevices2(0, devices, MOST_DRM_DEVICES);
    for (int index = 0; index < MIN(count, MOST_DRM_DEVICES); index++) {
        const drmDevice *device = devices[index];
        if (device->bustype != DRM_BUS_PCI)
            continue;
        char address[PROBE_WORD_BYTES];
        const drmPciBusInfo *bus = device->businfo.pci;
        snprintf(address, sizeof address, "%04x:%02x:%02x.%x", bus->domain, bus->bus, bus->dev, bus->func);
        int node = device->available_nodes >> DRM_NODE_RENDER & 1 ? DRM_NODE_RENDER : DRM_NODE_PRIMARY;
        if (!strcmp(address, gpu->address))
            snprintf(names->drm_node, sizeof names->drm_node, "%s", device->nodes[node]);
    }
    if (count > 0)
        drmFreeDevices(devices, MIN(count, MOST_DRM_DEVICES));
}

void probe_find_names(const struct probe_gpu *gpu, struct probe_names *names)
{
    names->drm_node[0] = 0;
    find_model(gpu, names);
    find_drm_node(gpu, names);
}
