fuzz_compare = executable('compare', 'compare.c', dependencies: cuda_headers_dep, link_with: libcuda)
ptxas = toolkit_tools['ptxas']
verified_env = soft_env + {'DOORBELL_DEBUG': 'verify', 'CUDA_CACHE_DISABLE': '1'}
if ptxas.found()
  test('random programs', find_program('fuzz.py'), env: verified_env, depends: stack, suite: suite, timeout: 600,
       args: ['--compare', fuzz_compare, '--ptxas', ptxas.full_path(), '--count', '100'])
  foreach gpu : other_gpus
    test(f'random programs on @gpu@', find_program('fuzz.py'), depends: stack, suite: suite, timeout: 300,
         env: verified_env + {'DOORBELL_SOFT_MODEL': gpu},
         args: ['--compare', fuzz_compare, '--ptxas', ptxas.full_path(), '--gpu', gpu, '--count', '4'])
  endforeach
  found_cubin = custom_target(input: 'found.ptx', output: 'found.cubin',
                              command: [ptxas, '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'])
  test('reduced programs', fuzz_compare, env: verified_env, depends: [stack, found_cubin], suite: suite,
       args: fs.copyfile('found.ptx'))
else
  test('random programs', skip, args: tool_faults['ptxas'], suite: suite)
endif
