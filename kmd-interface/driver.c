/* The connection to the kernel module: its release, one client, and the list of GPUs. */
#include "kmd-interface/rm.h"
#include "util/log.h"
#include "util/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_HANDLE = 0x5d000001 };

static enum kmd_status read_release(struct kmd_driver *driver)
{
    struct rm_check_version query = {.command = RM_VERSION_QUERY};
    KMD_TRY(rm_escape(driver->fd, RM_ESCAPE_CHECK_VERSION, &query, sizeof query, NULL, "the module"));
    snprintf(driver->version, sizeof driver->version, "%.*s", (int)sizeof query.version - 1, query.version);
    driver->release = rm_find_release(strtoul(driver->version, NULL, DECIMAL));
    if (driver->release)
        return KMD_OK;
    log_error("release %s of the nvidia kernel module is unknown, and its requests may have other "
              "layouts; " RM_RELEASE_REMEDY,
              driver->version);
    return KMD_UNSUPPORTED;
}

static int by_pci_address(const void *left, const void *right)
{
    const struct kmd_pci *a = &((const struct kmd_gpu *)left)->pci, *b = &((const struct kmd_gpu *)right)->pci;
    if (a->domain != b->domain)
        return a->domain < b->domain ? -1 : 1;
    return a->bus != b->bus ? a->bus - b->bus : a->slot != b->slot ? a->slot - b->slot : a->function - b->function;
}

static enum kmd_status list_gpus(struct kmd_driver *driver)
{
    struct rm_card_info cards[KMD_MAX_GPUS] = {0};
    KMD_TRY(rm_escape(driver->fd, RM_ESCAPE_CARD_INFO, cards, sizeof cards, NULL, "the module"));
    for (const struct rm_card_info *card = cards; card < cards + KMD_MAX_GPUS; card++)
        if (card->valid)
            driver->gpus[driver->gpu_count++] = (struct kmd_gpu){
                .driver = driver,
                .minor = card->minor,
                .id = card->gpu_id,
                .pci = {card->pci.domain, card->pci.bus, card->pci.slot, card->pci.function, card->pci.vendor_id,
                        card->pci.device_id},
                .fd = -1,
            };
    qsort(driver->gpus, driver->gpu_count, sizeof *driver->gpus, by_pci_address);
    return KMD_OK;
}

static enum kmd_status introduce(struct kmd_driver *driver)
{
    KMD_TRY(read_release(driver));
    KMD_TRY(list_gpus(driver));
    return rm_alloc(driver, 0, RM_CLASS_CLIENT, NULL, &driver->client);
}

enum kmd_status kmd_driver_open(struct kmd_driver *driver)
{
    *driver = (struct kmd_driver){.next_handle = FIRST_HANDLE};
    KMD_TRY(rm_open_node(RM_CONTROL_NODE, &driver->fd));
    enum kmd_status status = introduce(driver);
    if (status != KMD_OK)
        kmd_driver_close(driver);
    return status;
}

void kmd_driver_close(struct kmd_driver *driver)
{
    for (unsigned i = 0; i < driver->gpu_count; i++)
        kmd_gpu_close(&driver->gpus[i]);
    rm_free(driver, driver->client, &driver->client);
    close(driver->fd);
    driver->fd = -1;
    driver->gpu_count = 0;
}
