test('libcuda exports', python, args: [files('check_exports.py'), libcuda], suite: suite + 'no-sanitizer',
     env: {'DOORBELL_DRIVER_VERSION': '13.0'})
if installed_nvcc_newest.found()
  test('newest functions', python, args: [files('newest_functions.py'), libcuda, newest_toolkit / 'include'],
       suite: suite + 'no-sanitizer')
else
  test('newest functions', skip, args: tool_faults['nvcc-newest'], suite: suite)
endif
test('coverage table', python, args: [coverage_arguments, '--check'], suite: suite)
test('private tables', executable('private_tables', 'private_tables.c', include_directories: root_inc,
                                  dependencies: cuda_headers_dep, link_with: libcuda),
     env: soft_env, depends: stack, suite: suite)

foreach major, compiler : {'13': nvcc, '12': nvcc12}
  name = 'static runtime ' + major
  if compiler.found()
    program = custom_target('vendor_runtime_' + major, input: 'vendor_runtime.cu', output: 'vendor_runtime_' + major,
                            depend_files: require_header,
                            command: [compiler, '-arch=sm_90', '-cudart', 'static', '@INPUT@', '-o', '@OUTPUT@'])
    test(name, find_program('env'), args: program, env: soft_env, depends: stack, suite: suite)
  else
    test(name, skip, args: no_nvcc, suite: suite)
  endif
endforeach

# Minor-version compatibility: the newest runtime is newer than the driver that this one poses as.
if nvcc_newest.found()
  program = custom_target('vendor_runtime_newest', input: 'vendor_runtime.cu', output: 'vendor_runtime_newest',
                          depend_files: require_header,
                          command: [nvcc_newest, '-arch=sm_90', '-cudart', 'static', '@INPUT@', '-o', '@OUTPUT@'])
  test('static runtime newer than the driver', find_program('env'), args: program, depends: stack, suite: suite,
       env: soft_env + {'DOORBELL_DRIVER_VERSION': '13.0'})
else
  test('static runtime newer than the driver', skip, args: no_nvcc_newest, suite: suite)
endif

foreach name : ['logs', 'small_calls']
  test(name.replace('_', ' '), executable(name, name + '.c', dependencies: [cuda_headers_dep, util_dep], link_with: libcuda),
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2'}, depends: stack, suite: suite)
endforeach

newer_calls = executable('newer_calls', 'newer_calls.c', dependencies: [cuda_headers_dep, util_dep], link_with: libcuda)
test('newer calls', newer_calls, env: soft_env, depends: stack, suite: suite)
test('newer calls, posing as 13.0', newer_calls, env: soft_env + {'DOORBELL_DRIVER_VERSION': '13.0'}, depends: stack,
     suite: suite)
