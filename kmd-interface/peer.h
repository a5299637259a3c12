/* Two GPUs that map each other's video memory. Once they are linked, kmd_memory_map takes the other's memory.
 * Only the software GPU has run this. */
#pragma once

#include "kmd-interface/kmd.h"

struct kmd_peer_facts {
    bool has_access, has_atomics, is_nvlink;
};

/* Asks the module, and changes nothing. The GPUs must differ. */
MUST_CHECK enum kmd_status kmd_peers_describe(struct kmd_gpu *one, struct kmd_gpu *other, struct kmd_peer_facts *facts);

/* Links the GPUs of two spaces for good, after each has written a pattern to the other and read one from it. Gives
 * KMD_UNSUPPORTED if one does not arrive, as behind a switch or an IOMMU that drops such traffic. */
MUST_CHECK enum kmd_status kmd_peers_link(struct kmd_space *one, struct kmd_space *other);
