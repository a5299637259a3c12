/* The software kernel module answers good requests, and refuses wrong ones with the reason.
 * It runs with two GPUs of 64 MiB, a BAR1 of 4 MiB, and once for each release. */
#include "tests/softgpu/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEMORY_BYTES = 64 * MIB, BAR1_BYTES = 4 * MIB, PAGE_BYTES = 4096, NO_SUCH_HANDLE = 0xbad };

#define CHECK_REFUSED(call, status, reason) (CHECK_EQUAL(call, status), CHECK_CONTAINS(new_log_text(), reason))

static bool nothing_is_left(void)
{
    struct softgpu_counts now = counts();
    return !(now.descriptors | now.objects | now.cpu_mappings | now.gpu_mappings | now.video_bytes);
}

static void test_description(struct client *client)
{
    struct rm_card_info cards[RM_MAX_GPUS];
    CHECK_EQUAL(ioctl(client->control_fd, RM_IOCTL(RM_ESCAPE_CARD_INFO, sizeof cards), cards), 0);
    CHECK(cards[0].valid && cards[1].valid && !cards[2].valid && cards[1].minor == 1);
    CHECK(cards[0].pci.bus != cards[1].pci.bus);
    CHECK_EQUAL(client->release->major, strtoul(getenv("DOORBELL_SOFT_RELEASE"), NULL, 10));
    CHECK(open(RM_GPU_NODE_PREFIX "2", O_RDWR) < 0 && errno == ENOENT);
    CHECK(!access(RM_GPU_NODE_PREFIX "1", R_OK | W_OK) && access(RM_GPU_NODE_PREFIX "2", F_OK));
    CHECK_EQUAL(fcntl(client->control_fd, F_GETFD), FD_CLOEXEC);

    CHECK_REFUSED(control(client, client->root, RM_GET_ID_INFO, &(struct rm_id_info){cards[1].gpu_id}),
                  RM_INVALID_ARGUMENT, "no attached GPU");
    struct rm_uuid uuid = {.format = RM_UUID_TEXT};
    CHECK_EQUAL(control(client, client->subdevice, RM_GET_UUID, &uuid), RM_OK);
    CHECK_CONTAINS((char *)uuid.uuid, "GPU-d06f6f72-6265-6c6c-2073-6f6674677075");

    static struct rm_sm_order order;
    CHECK_EQUAL(control(client, client->subdevice, RM_GET_SM_ORDER, &order), RM_OK);
    CHECK_EQUAL(order.fields[rm_sm_order_index(client->release, RM_MAX_SMS, 0)], 132);
    CHECK_EQUAL(order.fields[rm_sm_order_index(client->release, 131, RM_SM_GLOBAL_TPC)], 65);
    unsigned tpcs = 0;
    for (struct rm_tpc_mask mask = {0}; !control(client, client->subdevice, RM_GET_TPC_MASK, &mask) && mask.mask;
         mask.gpc++)
        tpcs += __builtin_popcount(mask.mask);
    CHECK_EQUAL(tpcs, 66);
}

static void test_forms(struct client *client)
{
    struct rm_name name = {0};
    struct rm_control request = {client->root, client->subdevice, RM_GET_NAME, 0, &name, sizeof name + 1};
    CHECK_REFUSED(ioctl(client->control_fd, RM_IOCTL(RM_ESCAPE_CONTROL, sizeof request - 4), &request), -1,
                  "has 28 bytes");
    CHECK_REFUSED(ioctl(client->gpu_fd, RM_IOCTL(RM_ESCAPE_CONTROL, sizeof request), &request), -1,
                  "must go to /dev/nvidiactl");
    CHECK_REFUSED(ioctl(client->control_fd, RM_IOCTL(0x99, sizeof request), &request), -1, "not modelled");
    CHECK_REFUSED(ioctl(client->control_fd, RM_IOCTL(RM_ESCAPE_CONTROL, sizeof request), &request), 0,
                  "have 133 bytes");
    CHECK_EQUAL(request.status, RM_INVALID_PARAM_STRUCT);
    CHECK_REFUSED(control(client, client->device, RM_GET_NAME, &name), RM_INVALID_OBJECT_HANDLE,
                  "not NV20_SUBDEVICE_0");
    CHECK_REFUSED(control(client, client->device, 0x12345678, &name), RM_NOT_SUPPORTED, "0x12345678");

    struct client of_other_release = *client;
    of_other_release.release = rm_find_release(client->release->short_map_dma ? 580 : 535);
    CHECK_REFUSED(map_for_gpu(&of_other_release, client->arena_memory, UNMAPPED_ADDRESS, PAGE_BYTES, RM_GPU_MAP_SNOOP),
                  RM_OPERATING_SYSTEM, "MAP_MEMORY_DMA refused: its argument has");
}

static void test_objects(struct client *client)
{
    rm_handle handle;
    struct rm_address_space_parameters space = {0};
    CHECK_REFUSED(alloc(client, client->subdevice, RM_CLASS_ADDRESS_SPACE, &space, &handle), RM_INVALID_OBJECT_PARENT,
                  "the parent");
    CHECK_REFUSED(alloc(client, NO_SUCH_HANDLE, RM_CLASS_ADDRESS_SPACE, &space, &handle), RM_INVALID_OBJECT_PARENT,
                  "0xbad, does not exist");
    CHECK_REFUSED(alloc(client, client->device, RM_CLASS_ADDRESS_SPACE, NULL, &handle), RM_INVALID_ARGUMENT,
                  "no parameters");
    CHECK_REFUSED(alloc(client, client->device, 0x1234, &space, &handle), RM_INVALID_CLASS, "not modelled");
    CHECK_REFUSED(alloc(client, client->root, RM_CLASS_DEVICE, &(struct rm_device_parameters){1}, &handle),
                  RM_INSUFFICIENT_PERMISSIONS, "/dev/nvidia1 is not open");
    CHECK_EQUAL(alloc(client, client->device, RM_CLASS_ADDRESS_SPACE, &space, &handle), RM_OK);
    client->last_handle--;
    CHECK_REFUSED(alloc(client, client->device, RM_CLASS_ADDRESS_SPACE, &space, &handle), RM_INSERT_DUPLICATE_NAME,
                  "in use");
    CHECK_EQUAL(release(client, handle), RM_OK);
    CHECK_REFUSED(release(client, handle), RM_OBJECT_NOT_FOUND, "does not exist");

    struct channel channel;
    uint64_t before = counts().objects;
    CHECK(channel_open(&channel, client, RM_ENGINE_COPY0 + 2, 0));
    CHECK_REFUSED(alloc(client, channel.handle, RM_CLASS_HOPPER_COMPUTE, NULL, &handle), RM_INVALID_CLASS,
                  "runs on a copy engine");
    CHECK_REFUSED(alloc(client, channel.handle, RM_CLASS_HOPPER_COPY, &(struct rm_copy_parameters){0}, &handle),
                  RM_INVALID_ARGUMENT, "cannot reach");
    struct rm_channel_parameters parameters = {.ring_address = CHANNEL_ADDRESS_LIMIT, .ring_entries = RING_ENTRIES};
    struct rm_channel_parameters_610 room;
    void *of_release = rm_channel_for(client->release, &parameters, &room);
    CHECK_REFUSED(alloc(client, channel.group, RM_CLASS_HOPPER_CHANNEL, of_release, &handle), RM_INVALID_ADDRESS,
                  "below 2^40");
    room.other_address_space = client->arena_memory; /* where older releases have USERD's memory */
    if (client->release->major >= 610)
        CHECK_REFUSED(alloc(client, channel.group, RM_CLASS_HOPPER_CHANNEL, &room, &handle), RM_INVALID_ARGUMENT,
                      "offset 32");
    CHECK_REFUSED(release(client, client->arena_memory), RM_IN_USE, "HOPPER_CHANNEL_GPFIFO_A");
    CHECK_EQUAL(release(client, channel.group), RM_OK);
    CHECK_EQUAL(counts().objects, before + 1); /* the notifier's pages */
}

static void test_memory(struct client *client)
{
    rm_handle memory, more;
    CHECK_EQUAL(alloc_video(client, MEMORY_BYTES / 2, &memory), RM_OK);
    CHECK_EQUAL(alloc_video(client, MEMORY_BYTES / 2 + 1, &more), RM_NO_MEMORY);
    struct rm_memory_info info = {1, {{RM_MEMORY_HEAP_FREE_KIB}}};
    CHECK_EQUAL(control(client, client->subdevice, RM_GET_MEMORY_INFO, &info), RM_OK);
    CHECK_EQUAL(info.list[0].value, MEMORY_BYTES / 2 / KIB);

    char *whole = map_for_cpu(client, memory, 0, BAR1_BYTES / 2, open_gpu(client, 0));
    char *window = map_for_cpu(client, memory, MIB, MIB, open_gpu(client, 0));
    if (CHECK(whole && window) && CHECK_EQUAL(window[1], 0)) {
        *(volatile char *)&whole[MIB + 1] = 'x';
        CHECK_EQUAL(*(volatile char *)&window[1], 'x');
    }
    CHECK(!map_for_cpu(client, memory, 0, BAR1_BYTES / 2, open_gpu(client, 0)));
    CHECK_REFUSED(map_for_cpu(client, memory, 0, MIB, open(RM_CONTROL_NODE, O_RDWR)), NULL,
                  "no descriptor of the GPU's node");
    CHECK_REFUSED(mmap(NULL, MIB, PROT_READ, MAP_SHARED, client->gpu_fd, 0), MAP_FAILED, "no MAP_MEMORY");

    CHECK_REFUSED(map_for_gpu(client, memory, UNMAPPED_ADDRESS + MIB, 2 * MIB, 0), RM_INVALID_OFFSET,
                  "page size, 0x200000");
    CHECK_REFUSED(map_for_gpu(client, memory, UNMAPPED_ADDRESS, MEMORY_BYTES, 0), RM_INVALID_LIMIT,
                  "do not lie within");
    CHECK_REFUSED(map_for_gpu(client, memory, ARENA_ADDRESS - 2 * MIB, 4 * MIB, 0), RM_INVALID_ARGUMENT, "overlap");
    CHECK_REFUSED(map_for_gpu(client, client->arena_memory, UNMAPPED_ADDRESS, MIB, 0), RM_INVALID_FLAGS, "must snoop");
    CHECK_EQUAL(map_for_gpu(client, memory, UNMAPPED_ADDRESS, 2 * MIB, 0), RM_OK);
    CHECK_EQUAL(unmap_for_gpu(client, memory, UNMAPPED_ADDRESS), RM_OK);
    CHECK_REFUSED(unmap_for_gpu(client, memory, UNMAPPED_ADDRESS), RM_OBJECT_NOT_FOUND, "no mapping");
    CHECK_EQUAL(map_for_gpu(client, memory, UNMAPPED_ADDRESS, 2 * MIB, 0), RM_OK);
    CHECK_EQUAL(release(client, memory), RM_OK);
    CHECK_EQUAL(counts().gpu_mappings, 1); /* the arena's */

    char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_READ);
    CHECK_REFUSED(pin(client, pages + 1, PAGE_BYTES, &more), RM_INVALID_ARGUMENT, "no page boundary");
    CHECK_REFUSED(pin(client, pages, 2 * PAGE_BYTES, &more), RM_INVALID_ADDRESS, "not all writable");
}

/* Opens a GPU and runs a fence on it. */
static bool round_trip(unsigned gpu)
{
    struct client client;
    struct channel channel;
    bool works =
        client_open(&client, gpu) && channel_open(&channel, &client, RM_ENGINE_GRAPHICS, 0) && !finish(&channel);
    client_close(&client);
    return works;
}

static void test_fork(struct client *client)
{
    struct channel channel;
    CHECK(channel_open(&channel, client, RM_ENGINE_GRAPHICS, 0));
    pid_t child = fork();
    if (!child) {
        bool refused = release(client, client->root) == RM_OPERATING_SYSTEM;
        close(client->control_fd);
        _exit(!refused || !nothing_is_left());
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_CONTAINS(new_log_text(), "before a fork");
    CHECK_EQUAL(finish(&channel), 0);
}

static void test_failing_requests(void)
{
    struct softgpu_counts before = counts();
    CHECK(round_trip(1));
    uint64_t requests = counts().requests - before.requests;
    for (uint64_t number = 1; number <= requests + 1; number++) {
        SOFTGPU(fail_at)(number);
        CHECK_EQUAL(round_trip(1), number > requests);
        CHECK(nothing_is_left());
    }
    SOFTGPU(fail_at)(0);
    CHECK_EQUAL(counts().refusals, before.refusals);
}

int main(void)
{
    struct client client;
    capture_log();
    if (!CHECK(client_open(&client, 0)))
        return check_summary();
    test_description(&client);
    test_forms(&client);
    test_objects(&client);
    test_memory(&client);
    test_fork(&client);
    client_close(&client);
    CHECK(nothing_is_left());
    test_failing_requests();
    return check_summary();
}
