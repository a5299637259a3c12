/* The private tables, called as NVIDIA's runtime calls them. */
#include "tests/support/driver.h"

#include <stdarg.h>

static const CUuuid runtime_id = {"\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9"};
static const CUuuid storage_id = {"\xc6\x93\x33\x6e\x11\x21\xdf\x11\xa8\xc3\x68\xf3\x55\xd8\x95\x93"};

struct storage_table {
    CUresult (*put)(CUcontext context, void *key, void *value, void (*destroy)(CUcontext, void *, void *));
    CUresult (*remove)(CUcontext context, void *key);
    CUresult (*get)(void **value, CUcontext context, void *key);
};

struct runtime_table {
    size_t bytes;
    void *load_module;
    CUresult (*get_primary_context)(CUcontext *context, CUdevice device);
    CUresult (*unknown)(void);
};

static void count_destruction(CUcontext context, void *key, void *value)
{
    CHECK(context && key);
    ++*(int *)value;
}

static void test_unknown_things_are_logged_errors(const struct runtime_table *runtime)
{
    const void *table = runtime;
    CHECK_EQUAL(cuGetExportTable(&table, &(CUuuid){"\x01\x02"}), CUDA_ERROR_INVALID_VALUE);
    CHECK(!table);
    CHECK_CONTAINS(new_log_text(), "01020000-0000-0000-0000-000000000000");
    CHECK_EQUAL(runtime->unknown(), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_CONTAINS(new_log_text(), "private_tables+0x");
    CHECK_EQUAL(cuLibraryGetUnifiedFunction(NULL, NULL, NULL), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_CONTAINS(new_log_text(), "cuLibraryGetUnifiedFunction is not supported");
}

static void test_log(void)
{
    static const CUuuid log_id = {"\xf8\xcf\xf9\x51\x21\x46\x8b\x4e\xb9\xe2\xfb\x46\x9e\x7c\x0d\xd9"};
    const struct {
        size_t bytes;
        void (*write)(const char *component, CUlogLevel level, const char *format, va_list arguments);
        void (*set)(bool on);
    } * log;
    REQUIRE(cuGetExportTable((const void **)&log, &log_id));
    for (int on = 0; on <= 1; on++) {
        log->set(on);
        CHECK_EQUAL(cuMemFree(1), CUDA_ERROR_INVALID_VALUE);
        CHECK_EQUAL(*new_log_text() != 0, on);
    }
    va_list none = {0};
    log->write("CUDA", CU_LOG_LEVEL_ERROR, "Insufficient driver: 12040 < 13000", none);
    CHECK_CONTAINS(new_log_text(), "libcuda.so.1 is too old");
}

static void test_storage_ends_with_its_context(CUcontext context)
{
    const struct storage_table *storage;
    REQUIRE(cuGetExportTable((const void **)&storage, &storage_id));
    int kept = 0, removed = 0;
    void *value = NULL;
    CHECK(storage->get(&value, NULL, &kept) != CUDA_SUCCESS);
    REQUIRE(storage->put(NULL, &kept, &kept, count_destruction));
    REQUIRE(storage->put(context, &removed, &removed, count_destruction));
    REQUIRE(storage->get(&value, context, &kept));
    CHECK(value == &kept);
    REQUIRE(storage->remove(context, &removed));
    CHECK(storage->get(&value, context, &removed) != CUDA_SUCCESS);

    REQUIRE(cuDevicePrimaryCtxReset(0));
    CHECK_EQUAL(kept, 1);
    CHECK_EQUAL(removed, 0);
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(storage->get(&value, context, &kept) != CUDA_SUCCESS);
}

int main(void)
{
    const struct runtime_table *runtime;
    CUcontext announced;
    capture_log();
    REQUIRE(cuInit(0));
    REQUIRE(cuGetExportTable((const void **)&runtime, &runtime_id));
    REQUIRE(runtime->get_primary_context(&announced, 0));
    CHECK(announced == use_primary_context());
    test_unknown_things_are_logged_errors(runtime);
    test_log();
    test_storage_ends_with_its_context(announced);
    return check_summary();
}
