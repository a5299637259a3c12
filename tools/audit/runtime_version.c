/* A runtime's file does not state its minor release, and none of its code can run while the loader is at work. But
 * cudaRuntimeGetVersion, or a function that it calls, stores a constant through a pointer, and that shows in the code.
 */
#include "tools/audit/audit.h"
#include "util/numbers.h"

enum {
    OPCODE_STORE = 0xc7, /* mov dword [register], value, if the next byte is one of 8 */
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    REGISTER_COUNT = 8,
    CALLEE_BYTES = 128,
    OLDEST_VERSION = 9000,
    NEWEST_VERSION = 99990,
};

struct __attribute__((packed)) store {
    uint8_t opcode, target;
    int32_t value;
};

struct __attribute__((packed)) call {
    uint8_t opcode;
    int32_t distance;
};

static bool is_version_function(const Elf64_Sym *symbol, const char *name)
{
    return symbol->st_shndx != SHN_UNDEF && text_equals(name, "cudaRuntimeGetVersion");
}

static uint64_t file_offset(const struct mapped_file *file, uint64_t address)
{
    const Elf64_Phdr *segment;
    for (unsigned index = 0; (segment = elf_segment(file, index)); index++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return file->size;
}

/* Gives 0 if there is none. */
static int stored_version(const struct mapped_file *file, uint64_t start, uint64_t bytes)
{
    const struct store *store;
    for (uint64_t i = 0; i < bytes && (store = file_part(file, start + i, sizeof *store)); i++)
        if (store->opcode == OPCODE_STORE && store->target < REGISTER_COUNT && store->value >= OLDEST_VERSION &&
            store->value <= NEWEST_VERSION && store->value % CUDA_MINOR_UNIT == 0)
            return store->value;
    return 0;
}

static int version_in_function(const struct mapped_file *file, const Elf64_Sym *function)
{
    uint64_t start = file_offset(file, function->st_value);
    int version = stored_version(file, start, function->st_size);
    const struct call *call;
    for (uint64_t i = 0; !version && i < function->st_size && (call = file_part(file, start + i, sizeof *call)); i++)
        if (call->opcode == OPCODE_CALL || call->opcode == OPCODE_JUMP)
            version = stored_version(file, start + i + sizeof *call + call->distance, CALLEE_BYTES);
    return version ?: UNREADABLE_VERSION;
}

/* Ours works its version out as it runs. */
static bool is_ours(const struct mapped_file *file)
{
    static const char mark[] = "DOORBELL_";
    for (size_t i = 0; i + sizeof mark <= file->size; i++)
        if (text_after(file->bytes + i, mark))
            return true;
    return false;
}

int runtime_version(const char *path)
{
    struct mapped_file file;
    if (!file_map(path, &file))
        return NO_RUNTIME;
    const Elf64_Sym *function = elf_find_symbol(&file, is_version_function);
    int version = function ? version_in_function(&file, function) : NO_RUNTIME;
    if (version == UNREADABLE_VERSION && is_ours(&file))
        version = NO_RUNTIME;
    file_unmap(&file);
    return version;
}
