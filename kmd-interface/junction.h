/* Lets one channel's grids wait for another's inside the compute scheduler, on a GPU that links grids. Both channels
 * are of one group. */
#pragma once

#include "kmd-interface/channel.h"

/* Makes a new channel's junctions. They can be used once `done` is reached. */
void kmd_push_junctions(struct kmd_channel *channel, struct kmd_fence done);
bool kmd_has_junction(const struct kmd_channel *channel);

/* A submission that follows a grid, and tells the waiter's next junction of its end. It counts as a grid itself. */
void kmd_push_signal(struct kmd_channel *channel, struct kmd_channel *waiter, struct kmd_fence done);

/* The waiter's next submission: as kmd_push_grid, for an empty grid that also waits for that signal. */
void kmd_push_junction(struct kmd_channel *channel, struct kmd_fence done, bool follows);
