sass_library = static_library('sass', 'conflicts.c', 'decode.c', 'encode.c', 'loads.c', 'operands.c', 'print.c', 'stack_use.c',
                              'table.c', 'timing.c', 'timing_ampere.c', 'timing_hopper.c', 'timing_sm_100.c', 'timing_sm_120.c', 'timing_turing.c', dependencies: target_dep, pic: true)
sass_dep = declare_dependency(link_with: sass_library, dependencies: [target_dep, m_dep, threads_dep])
