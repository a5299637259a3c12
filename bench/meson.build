if installed_nvcc.found()
  # `ninja bench-software-sm` times the software GPU on kernels of many kinds.
  run_target('bench-software-sm', depends: stack, command: [python, files('software_sm.py'), custom_target(
    input: 'software_sm.cu', output: 'software_sm', depend_files: 'timing.cuh',
    command: [installed_nvcc, '-O2', '-arch=sm_90', '@INPUT@', '-lcublas', '-o', '@OUTPUT@']), doorbell])
  surveys = {'features': ['features', 'static'], 'runtime_features': ['features', 'shared'],
             'driver_features': ['driver_features', 'static'], 'first_use': ['first_use', 'static'],
             'patterns': ['patterns', 'static']}
  foreach name, how : 'all' in get_option('nvcc_tests') ? surveys : {}
    custom_target(input: how[0] + '.cu', output: name, depend_files: ['survey.cuh', 'timing.cuh'], build_by_default: true,
                  command: [installed_nvcc, '-O2', '-arch=sm_90', '-cudart', how[1], '@INPUT@', '-lcuda', '-o', '@OUTPUT@'])
  endforeach
  run_target('bench-children', depends: stack, command: [doorbell, 'run', '--', custom_target(
    input: 'children.cu', output: 'children',
    command: [installed_nvcc, '-arch=sm_90', '-rdc=true', '@INPUT@', '-o', '@OUTPUT@'])])
  # `ninja bench-checking` compares `doorbell check` with `doorbell run --soft`.
  run_target('bench-checking', depends: stack, command: [python, files('checking.py'), doorbell, custom_target(
    input: 'checking.cu', output: 'checking', command: [installed_nvcc, '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'])])
endif

executable('cache_hit', 'cache_hit.c', dependencies: cuda_headers_dep, link_with: libcuda)
executable('graphs', 'graphs.c', dependencies: cuda_headers_dep, link_with: libcuda)
executable('registration', 'registration.c', dependencies: [cuda_headers_dep, util_dep], link_with: libcudart['13'])
executable('overheads', 'overheads.c', dependencies: [cuda_headers_dep, threads_dep], link_with: libcuda)
executable('scale', 'scale.c', 'scale_graphs.c', 'scale_objects.c', dependencies: [cuda_headers_dep, util_dep],
           link_with: libcuda)
