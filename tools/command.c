#include "tools/command.h"
#include "softgpu/chip.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OLDEST_GPU = 50, NEWEST_GPU = 199 };

void require_memory(bool is_there)
{
    if (!is_there)
        give_up("out of memory");
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    require_memory(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return text;
}

unsigned parse_number(const char *option, const char *text, unsigned least, unsigned most)
{
    char *end;
    unsigned long number = strtoul(text, &end, DECIMAL);
    if (!isdigit((unsigned char)*text) || *end || number < least || number > most)
        give_up("%s takes a number from %u to %u, not '%s'", option, least, most, text);
    return number;
}

unsigned architecture_named(const char *text)
{
    const struct chip *card = chip_find(text);
    if (card)
        return card->sm.target->architecture;
    struct image_target target;
    char name[sizeof "121a"] = "";
    size_t major_digits = strspn(text, "0123456789");
    if (major_digits <= 2 && text[major_digits] == '.' &&
        strlen(text + major_digits) == strlen(".0")) /* nvidia-smi's form */
        snprintf(name, sizeof name, "%.*s%c", (int)major_digits, text, text[major_digits + 1]);
    return image_parse_target(*name ? name : text, &target) ? target.architecture : 0;
}

unsigned parse_gpu(const char *text)
{
    unsigned architecture = architecture_named(text);
    if (architecture < OLDEST_GPU || architecture > NEWEST_GPU)
        give_up("--gpu takes an architecture such as sm_90, or a card such as rtx4090, not '%s'", text);
    return architecture;
}

const struct target *parse_target(const char *text)
{
    const struct target *target = target_find(parse_gpu(text));
    if (!target || !target->is_offered)
        give_up("the compiler writes code for %s only", target_list().text);
    return target;
}

struct report_file report_file_open(const char *path)
{
    struct stat facts;
    struct report_file file = {path, open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, DEFFILEMODE)};
    file.is_new = file.fd >= 0;
    if (!file.is_new && errno == EEXIST)
        file.fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, DEFFILEMODE);
    if (file.fd < 0 || fstat(file.fd, &facts))
        give_up("cannot write %s: %m", path);
    file.is_regular = S_ISREG(facts.st_mode);
    return file;
}

int report_file_empty(const struct report_file *file)
{
    return file->is_regular && ftruncate(file->fd, 0) ? errno : 0;
}

void report_file_abandon(const struct report_file *file)
{
    if (file->is_new)
        unlink(file->path);
    close(file->fd);
}

struct size_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct size_text result;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= KIB; unit++)
        value /= KIB;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit != 0, value, units[unit]);
    return result;
}

const char *stack_folder(void)
{
    static char *folder;
    if (folder)
        return folder;
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        give_up("cannot find this command's own file through /proc/self/exe: %m");
    const char *home = dirname(self), *places[] = {".", STACK_FROM_BINDIR};
    for (size_t index = 0; !folder && index < COUNT_OF(places); index++) {
        char *candidate = format_text("%s/%s", home, places[index]),
             *driver = format_text("%s/libcuda.so.1", candidate);
        folder = access(driver, R_OK) ? NULL : realpath(candidate, NULL);
        free(candidate);
        free(driver);
    }
    if (!folder)
        give_up("libcuda.so.1 is neither in %s nor in %s from there; move an installation only as a whole", home,
                STACK_FROM_BINDIR);
    free(self);
    return folder;
}
