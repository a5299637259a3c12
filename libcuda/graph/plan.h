/* How a graph is run: its nodes in order on a few streams, with as much as can be made into networks. */
#pragma once

#include "libcuda/graph/graph.h"

/* The nodes, each after its dependencies, for free(). A cycle is an invalid value. */
MUST_CHECK CUresult graph_sort(const struct graph *graph, struct node ***order);

/* Gives the graph and those inside it a plan, if they have none. `context` is where they will mostly be launched. */
MUST_CHECK CUresult plan_make(struct graph *graph, struct context *context);

/* Makes the plans, and writes their networks to video memory. */
MUST_CHECK CUresult plan_upload(struct graph *graph, struct context *context);

/* Submits the graph. The stream's later work comes after all of it. */
MUST_CHECK CUresult plan_run(struct graph *graph, struct stream *stream);

/* Drops the graph's plan. The second also drops those inside it. Launches that are under way go on. */
void plan_drop(struct graph *graph);
void plans_drop(struct graph *graph);

/* For a node that has changed: drops the plan of its graph, and of those around it. */
void plans_drop_around(const struct node *node);
