#include "tools/command.h"
#include "softgpu/chip.h"

#include <ctype.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

unsigned parse_gpu(const char *text)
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
    if (!image_parse_target(*name ? name : text, &target) || target.architecture < OLDEST_GPU ||
        target.architecture > NEWEST_GPU)
        give_up("--gpu takes an architecture such as sm_90, or a card such as rtx4090, not '%s'", text);
    return target.architecture;
}

const struct target *parse_target(const char *text)
{
    const struct target *target = target_find(parse_gpu(text));
    if (!target || !target->is_offered)
        give_up("the compiler writes code for %s only", target_list().text);
    return target;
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
