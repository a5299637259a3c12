#include "softgpu/sm/history.h"

#include "softgpu/sm/instructions.h"

enum { MOST_ISSUES = 1 << 16 };

/* A warp's first block keeps no history. Many blocks may be resident that are never followed by another. */
void history_start_block(struct warp *warp)
{
    struct history *history = warp->history;
    history->repeated = 0;
    history->is_recording = warp->blocks_run != 1;
    history->is_repeating = history->issues.count;
    if (!history->is_repeating)
        memset(&history->state, 0, sizeof history->state);
}

static void check(struct warp *warp, const struct step *step, struct issue issue)
{
    char why[2 * SASS_TEXT_BYTES];
    if (!hazard_check(&warp->history->state, &decoded_of(step)->prepared, issue.active, issue.lanes, why, sizeof why))
        fault(warp, first_lane(warp->active), SM_FAULT_HAZARD, "hazard: %s", why);
}

static void catch_up(struct warp *warp)
{
    struct history *history = warp->history;
    history->is_repeating = false;
    history->issues.count = history->repeated;
    memset(&history->state, 0, sizeof history->state);
    ARRAY_FOR_EACH (issue, &history->issues) {
        const struct step *step = code_find(warp, issue->address);
        if (step->registers == STEP_UNDECODED) /* by this worker */
            code_decode(warp, (struct step *)step);
        check(warp, step, *issue);
    }
}

void history_check(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct history *history = warp->history;
    struct issue issue = {step->address, warp->active, lanes};
    if (history->is_repeating) {
        const struct issue *before = &history->issues.items[history->repeated];
        if (history->repeated < history->issues.count && before->address == issue.address &&
            before->active == issue.active && before->lanes == lanes) {
            history->repeated++;
            return;
        }
        catch_up(warp);
    }
    check(warp, step, issue);
    history->is_recording =
        history->is_recording && history->issues.count < MOST_ISSUES && ARRAY_PUSH(&history->issues, issue);
}
