quick_libs = []
foreach level, arguments : sm_levels
  quick_libs += static_library('check-quick-' + level, 'quick.c', c_args: arguments,
                               override_options: sm_options, dependencies: util_dep)
endforeach
check_lib = static_library('check',
  'access.c', 'arrays.c', 'barriers.c', 'bits.c', 'calls.c', 'code.c', 'flights.c', 'grid.c', 'heap.c', 'masks.c',
  'order.c', 'propagate.c', 'races.c', 'regions.c', 'report.c', 'signals.c', 'stacks.c', 'start.c', 'steps.c',
  'streams.c', 'transfers.c',
  dependencies: [util_dep, sass_dep])
check_dep = declare_dependency(link_whole: [check_lib, quick_libs])
