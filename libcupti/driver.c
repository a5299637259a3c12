/* Finds the driver at the first call that needs it, and listens to it for as long as anything is enabled. */
#include "libcupti/library.h"

#include <dlfcn.h>
#include <pthread.h>

const struct journal_table *_Atomic driver;

static unsigned wishes(struct call_site *site)
{
    uint32_t id = call_id_of(site);
    site->tag = call_tag(site->is_of_runtime, id);
    /* NVIDIA's gives no records for the driver's calls within the runtime's either. */
    return (id ? callback_wishes(site) | activity_wishes(site) : 0) | (site->is_of_runtime ? WISH_COVER : 0);
}

static void enters(struct call *call)
{
    callback_tell(call, CUPTI_API_ENTER);
    activity_enters(call);
}

static void leaves(struct call *call)
{
    activity_leaves(call);
    callback_tell(call, CUPTI_API_EXIT);
}

static const struct listener listener = {wishes, enters, leaves, callback_tell_news};

/* The loader gives the driver that the process has, if it has one. Our run path names the one beside us. */
CUptiResult driver_find(void)
{
    if (driver)
        return CUPTI_SUCCESS;
    const void *table;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    __typeof__(&cuGetExportTable) get_table = library ? dlsym(library, "cuGetExportTable") : NULL;
    if (!get_table)
        return refuse(CUPTI_ERROR_NOT_INITIALIZED, "cannot load the driver: %s", dlerror());
    if (get_table(&table, &(CUuuid){JOURNAL_UUID}))
        return refuse(CUPTI_ERROR_NOT_COMPATIBLE,
                      "this libcupti needs the libcuda of the same Doorbell; use `doorbell run`");
    driver = table;
    return CUPTI_SUCCESS;
}

bool driver_is_ours(void)
{
    return driver && driver->may_attach(&listener);
}

static CUptiResult refuse_second(void)
{
    return refuse(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED,
                  "`doorbell trace` or another libcupti is watching this process; use one at a time");
}

CUptiResult driver_claim(void)
{
    TRY(driver_find());
    return driver_is_ours() ? CUPTI_SUCCESS : refuse_second();
}

CUptiResult driver_follow_wishes(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!driver)
        return CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    bool wants_records = activities_are_wanted(), listens = wants_records || callbacks_are_wanted();
    bool is_refused = listens && !driver->attach(&listener, wants_records);
    if (!listens)
        driver->detach(&listener);
    pthread_mutex_unlock(&lock);
    return is_refused ? refuse_second() : CUPTI_SUCCESS;
}
