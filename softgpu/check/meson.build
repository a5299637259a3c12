# Only a running grid calls it, so it may use the instructions that the SMs use.
quick_lib = static_library('check-quick', 'quick.c', c_args: sm_arguments, override_options: ['optimization=3'],
                           dependencies: util_dep)
check_lib = static_library('check',
  'access.c', 'arrays.c', 'barriers.c', 'bits.c', 'calls.c', 'code.c', 'flights.c', 'grid.c', 'heap.c', 'masks.c',
  'order.c', 'propagate.c', 'races.c', 'regions.c', 'report.c', 'signals.c', 'stacks.c', 'start.c', 'steps.c',
  'streams.c', 'transfers.c',
  dependencies: [util_dep, sass_dep])
check_dep = declare_dependency(link_whole: [check_lib, quick_lib])
