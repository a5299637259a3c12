/* Conditional nodes. A worker decides them in stream order, so a launch does not wait.
 *
 * It runs the bodies long after the launch has returned, when the program may have changed or destroyed the executable
 * graph. So it runs a copy of them, which launches share until the next change. */
#pragma once

#include "libcuda/graph/graph.h"

/* Makes the copy, if the node has none. */
MUST_CHECK CUresult conditional_upload(struct node *node);
MUST_CHECK CUresult conditional_run(struct node *node, struct stream *stream);

/* The first drops a node's copy. The second, for a node that has changed, also those of the nodes around it. */
void conditional_forget(struct node *node);
void conditionals_forget_around(struct node *node);
