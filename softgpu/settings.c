#include "softgpu/chip.h"
#include "util/log.h"
#include "util/numbers.h"
#include "util/variable.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_RELEASE = 580, MAX_GIB = 1024, UNIT_SHIFT = 10 };

struct settings settings;

/* A number with an optional K, M or G. An unset or empty variable leaves `value` as it is. */
static bool read_number(const char *name, uint64_t least, uint64_t most, uint64_t *value)
{
    static const char units[] = "KMG";
    const char *text = GUARDED_VARIABLE(name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, DECIMAL);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? UNIT_SHIFT * (unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || errno || end[unit != NULL] || number > most >> shift ||
        number << shift < least) {
        log_error("software GPU: %s is \"%s\"; set it to a number from %" PRIu64 " to %" PRIu64, name, text, least,
                  most);
        return false;
    }
    *value = number << shift;
    return true;
}

static bool read_cards(void)
{
    static const char *const words[] = {
        [CARD_DEFAULT] = "default",           [CARD_EXCLUSIVE] = "exclusive",
        [CARD_PROHIBITED] = "prohibited",     [CARD_MIG] = "mig",
        [CARD_CONFIDENTIAL] = "confidential", [CARD_VOLTA] = "volta",
        [CARD_WITHHELD] = "withheld",         [CARD_FAULTY] = "faulty",
    };
    const char *list = GUARDED_VARIABLE("DOORBELL_SOFT_CARDS"), *word = list;
    for (unsigned card = 0; word; card++) {
        size_t length = strcspn(word, ","), state = 0;
        while (state < COUNT_OF(words) && (strlen(words[state]) != length || strncmp(word, words[state], length) != 0))
            state++;
        if (state == COUNT_OF(words) || card == CHIP_MAX_GPUS) {
            log_error("software GPU: DOORBELL_SOFT_CARDS is \"%s\"; list up to %d of default, exclusive, prohibited, "
                      "mig, confidential, volta, withheld and faulty, with commas",
                      list, CHIP_MAX_GPUS);
            return false;
        }
        settings.cards[card] = state;
        word = word[length] ? word + length + 1 : NULL;
    }
    return true;
}

static bool read_links(void)
{
    static const char *const words[] = {
        [LINKS_NVLINK] = "nvlink", [LINKS_PCIE] = "pcie", [LINKS_NONE] = "none", [LINKS_LOSSY] = "lossy"};
    const char *word = GUARDED_VARIABLE("DOORBELL_SOFT_LINKS") ?: words[LINKS_NVLINK];
    for (settings.links = 0; settings.links < COUNT_OF(words); settings.links++)
        if (!strcmp(word, words[settings.links]))
            return true;
    log_error("software GPU: DOORBELL_SOFT_LINKS is \"%s\"; set it to nvlink, pcie, none or lossy", word);
    return false;
}

bool settings_read(void)
{
    uint64_t gpus = 1, release = DEFAULT_RELEASE, hazards = 0;
    const char *model = GUARDED_VARIABLE("DOORBELL_SOFT_MODEL");
    const struct chip *chip = model ? chip_find(model) : &chips[0];
    if (!chip) {
        log_error("software GPU: DOORBELL_SOFT_MODEL is \"%s\"; set it to one of %s", model, chip_list().text);
        return false;
    }
    settings = (struct settings){chip, .memory_bytes = chip->memory_bytes, .bar1_bytes = chip->bar1_bytes};
    if (!read_cards() || !read_links() || !read_number("DOORBELL_SOFT_MACHINE", 0, UINT64_MAX, &settings.machine) ||
        !read_number("DOORBELL_SOFT_GPUS", 0, CHIP_MAX_GPUS, &gpus) ||
        !read_number("DOORBELL_SOFT_MEMORY", CHIP_HUGE_PAGE, MAX_GIB * GIB, &settings.memory_bytes) ||
        !read_number("DOORBELL_SOFT_BAR1", CHIP_BIG_PAGE, MAX_GIB * GIB, &settings.bar1_bytes) ||
        !read_number("DOORBELL_SOFT_FAIL_AT", 0, UINT32_MAX, &settings.fail_at) ||
        !read_number("DOORBELL_SOFT_DELAY_SEED", 0, UINT32_MAX, &settings.delay_seed) ||
        !read_number("DOORBELL_SOFT_RELEASE", rm_releases[0].major, UINT16_MAX, &release) ||
        !read_number("DOORBELL_CHECK_HAZARDS", 0, 1, &hazards))
        return false;
    settings.gpus = gpus;
    settings.check_hazards = hazards;

    /* A release without a row has the layouts of the one before it. */
    static struct rm_release chosen;
    for (size_t i = 0; i < COUNT_OF(rm_releases) && rm_releases[i].major <= release; i++)
        chosen = rm_releases[i];
    chosen.major = release;
    settings.release = &chosen;
    return true;
}
