#include "tools/code_file.h"

#include "image/cubin.h"
#include "image/device_api.h"
#include "image/fatbin_format.h"
#include "loader/code.h"
#include "tools/command.h"
#include "tools/offload.h"
#include "util/file.h"

#include <ar.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_EMPTY_CUBIN = 16 * KIB };

/* Of a large library only the headers of its fatbins are touched, so it is mapped. */
static void load_bytes(struct code_file *file)
{
    struct stat status;
    if (stat(file->path, &status))
        give_up("cannot read %s: %m", file->path);
    file->is_mapped = S_ISREG(status.st_mode) && status.st_size;
    if (!file->is_mapped) {
        int failure = file_read(file->path, IMAGE_MAX_BYTES, &file->bytes, &file->size);
        if (failure)
            give_up("cannot read %s: %s", file->path, strerror(failure));
        return;
    }
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    file->size = status.st_size;
    file->bytes = fd < 0 ? MAP_FAILED : mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (file->bytes == MAP_FAILED)
        give_up("cannot read %s: %m", file->path);
    close(fd);
}

/* Gives the size of the module, or 0 if there is none here. */
static size_t add_module(struct code_file *file, const char *image, size_t size, enum module_role role)
{
    struct code_module module = {image, .role = role};
    struct image_error error;
    if (!fatbin_read(image, size, &module.fatbin, &error)) {
        if (role != MODULE_IN_DATA || error.status == IMAGE_OUT_OF_MEMORY)
            give_up("%s: %s", file->path, error.text);
        return 0;
    }
    require_memory(ARRAY_PUSH(&file->modules, module));
    return module.fatbin.size;
}

static void search_bytes(struct code_file *file, const char *start, size_t size, enum module_role role)
{
    static const struct fatbin_header signature = {FATBIN_MAGIC, FATBIN_VERSION, sizeof signature};
    const size_t signature_bytes =
        role != MODULE_IN_DATA ? sizeof signature.magic : offsetof(struct fatbin_header, entries_size);
    const char *end = start + size;
    for (const char *next = start; (next = memmem(next, end - next, &signature, signature_bytes));)
        next += add_module(file, next, end - next, role) ?: signature_bytes;
}

/* nvcc has two sections for fatbins and clang has one, but some libraries keep theirs among other data. */
static void search_sections(struct code_file *file, Elf *elf)
{
    size_t names, size;
    GElf_Ehdr elf_header;
    const char *bytes = elf_rawfile(elf, &size);
    if (!gelf_getehdr(elf, &elf_header) || elf_getshdrstrndx(elf, &names) ||
        elf_header.e_shoff + elf_header.e_shnum * elf_header.e_shentsize > size)
        give_up("%s: the ELF file is cut short or damaged", file->path);
    if (!elf_header.e_shoff)
        search_bytes(file, bytes, size, MODULE_IN_DATA);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name) ?: "";
        bool is_offload = !strncmp(name, OFFLOAD_SECTION, strlen(OFFLOAD_SECTION));
        bool is_data = header.sh_type == SHT_PROGBITS && (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
        if (!is_offload && !is_data)
            continue;
        if (header.sh_offset > size || header.sh_size > size - header.sh_offset)
            give_up("%s: the ELF file is cut short or damaged", file->path);
        enum module_role role = !strcmp(name, ".nv_fatbin")       ? MODULE_REGISTERED
                                : !strcmp(name, "__nv_relfatbin") ? MODULE_OBJECT
                                                                  : MODULE_IN_DATA;
        if (is_offload)
            offload_read_section(file, bytes + header.sh_offset, header.sh_size);
        else
            search_bytes(file, bytes + header.sh_offset, header.sh_size, role);
    }
}

static void describe_elf(struct code_file *file, Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    gelf_getehdr(elf, &header);
    file->is_linked = header.e_type != ET_REL;
    file->is_library = header.e_type == ET_DYN;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++)
        file->is_library &= segment.p_type != PT_INTERP;
    file->kind = file->is_library ? "shared library" : file->is_linked ? "program" : "object file";
}

static void search_host_file(struct code_file *file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(file->bytes, file->size);
    if (elf_kind(elf) != ELF_K_AR) {
        search_sections(file, elf);
        describe_elf(file, elf);
    } else {
        file->kind = "static library";
        file->is_library = true;
        Elf_Cmd next = ELF_C_READ_MMAP;
        for (Elf *member; (member = elf_begin(-1, next, elf)); elf_end(member)) {
            if (elf_kind(member) == ELF_K_ELF)
                search_sections(file, member);
            next = elf_next(member);
        }
    }
    elf_end(elf);
}

static bool starts_with(const struct code_file *file, const char *magic)
{
    return file->size >= strlen(magic) && !memcmp(file->bytes, magic, strlen(magic));
}

void code_file_open(const char *path, struct code_file *file)
{
    *file = (struct code_file){path};
    load_bytes(file);
    enum image_kind kind = image_identify(file->bytes, file->size);
    if (kind == IMAGE_FATBIN) {
        file->kind = "fatbin";
        search_bytes(file, file->bytes, file->size, MODULE_REGISTERED);
    } else if (kind == IMAGE_UNKNOWN && (starts_with(file, ELFMAG) || starts_with(file, ARMAG))) {
        search_host_file(file);
    } else if (starts_with(file, "#!")) {
        give_up("%s is a script; name the program or library that it uses", path);
    } else if (starts_with(file, "!<thin>\n")) {
        give_up("%s is a thin archive, which only names its objects; name those", path);
    } else {
        file->kind = kind == IMAGE_PTX ? "PTX" : "cubin";
        file->is_bare = true;
        add_module(file, file->bytes, file->size, MODULE_REGISTERED);
    }
}

void code_file_close(struct code_file *file)
{
    ARRAY_FOR_EACH (module, &file->modules)
        fatbin_free(&module->fatbin);
    ARRAY_FREE(&file->modules);
    if (file->is_mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
}

static bool cubin_has_code(const struct fatbin_entry *entry)
{
    void *image;
    size_t size;
    struct cubin cubin;
    struct image_error error;
    if (!fatbin_extract(entry, &image, &size, &error))
        return true;
    bool has_code = !cubin_read(image, size, &cubin, &error) || cubin.kernel_count;
    for (uint32_t index = 0; index < cubin.symbol_count; index++)
        has_code |= cubin.symbols[index].kind == CUBIN_VARIABLE && cubin.symbols[index].section != CUBIN_NONE;
    cubin_free(&cubin);
    free(image);
    return has_code;
}

bool code_module_has_code(const struct code_module *module)
{
    for (size_t index = 0; index < module->fatbin.count; index++) {
        const struct fatbin_entry *entry = &module->fatbin.entries[index];
        if (entry->kind != IMAGE_CUBIN || entry->size > LARGEST_EMPTY_CUBIN || cubin_has_code(entry))
            return true;
    }
    return false;
}

void code_module_find_runtime_calls(const struct code_module *module, struct runtime_calls *calls)
{
    void *image;
    size_t size;
    struct image_error error;
    if (!module->fatbin.count || !fatbin_extract(module->fatbin.entries, &image, &size, &error))
        return;
    if (module->role != MODULE_OBJECT || !holds_device_library(image, size)) {
        calls->launches |= device_api_launches_in(image, size);
        calls->lack = calls->lack ?: device_api_lack_in(image, size);
    }
    free(image);
}

bool code_module_is_linked(const struct code_file *file, const struct code_module *module)
{
    if (!file->is_linked || module->role != MODULE_REGISTERED)
        return false;
    for (size_t index = 0; index < module->fatbin.count; index++)
        if (module->fatbin.entries[index].kind == IMAGE_PTX)
            return false;
    ARRAY_FOR_EACH (other, &file->modules)
        if (other->role == MODULE_OBJECT)
            return true;
    return false;
}
