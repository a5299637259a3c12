/* Which devices can reach each other's memory. Nothing is asked of the module until a program names two of them. */
#pragma once

#include "kmd-interface/peer.h"
#include "libcuda/device/device.h"

/* The first question about a pair links and tries it. A device has no access to itself as a peer. */
MUST_CHECK CUresult peers_describe(struct device *one, struct device *other, struct kmd_peer_facts *facts);

/* Gives `refusal` if there is no access. */
MUST_CHECK CUresult peers_require(struct device *one, struct device *other, CUresult refusal);
