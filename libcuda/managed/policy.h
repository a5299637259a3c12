/* When a chunk moves. It goes to video memory once kernels have used its region often enough since the host last did,
 * and "often enough" grows each time that a move was in vain. The caller holds the lock of moves. */
#pragma once

#include "libcuda/managed/region.h"

/* A region starts, or is about to be destroyed. */
void policy_begin(struct region *region);
void policy_end(const struct region *region);

/* The program wants the range in video memory. Says whether any of it has yet to go there. */
bool policy_ask_for(struct region *region, struct range range);

/* Sends what is due, in a pause. With `may_move` false it only puts that off, and needs none. */
void policy_send(struct region *region, bool may_move);

/* The chunk is about to come home for a listener. */
void policy_note_listener(struct chunk *chunk);

/* chunk_bring_home, after which the chunk waits for its next turn. */
bool policy_recall(struct chunk *chunk);

/* The same for all chunks that overlap the range, or for those of them that are stranded. False if any is left. */
bool policy_recall_all(struct range range, bool only_stranded);

#define ALL_ADDRESSES ((struct range){0, UINT64_MAX})
