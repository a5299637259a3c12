test('runtime coverage table', python, args: [runtime_coverage, '--check'], suite: suite)

mock_driver = shared_library('mock_driver', 'mock_driver.c', dependencies: [cuda_headers_dep, util_dep],
                             link_args: '-Wl,-soname,libcuda.so.1')

foreach release, version : {'13': 13050, '12': 12090}
  runtime = libcudart[release]
  building = {'link_with': runtime, 'c_args': f'-DCUDART_VERSION=@version@', 'dependencies': [cuda_headers_dep, util_dep]}

  compiler = release == '13' ? installed_nvcc : installed_nvcc12
  vendor_runtime = []
  if compiler.found()
    steps = run_command(compiler, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
    vendor_runtime = steps.split('LIBRARIES=')[1].split('\n')[0].split('"-L')[-1].split('"')[0] / 'libcudart.so.' + release
    vendor_runtime = fs.exists(vendor_runtime) ? vendor_runtime : []
  endif
  if release == '13' and installed_nvcc_newest.found()
    vendor_runtime = [vendor_runtime, newest_toolkit / 'lib/libcudart.so.13']
  endif
  test(f'symbols of release @release@', python, args: [files('symbols.py'), runtime, release, vendor_runtime], suite: suite)

  probe = executable('start_probe_' + release, 'start_probe.c', kwargs: building)
  test(f'start-up of release @release@', python, args: [files('start_up.py'), runtime, probe, mock_driver, release],
       suite: suite + 'no-sanitizer')
  test(f'registry of release @release@', executable('registry_test_' + release, 'registry_test.c', kwargs: building),
       env: soft_env, depends: stack, suite: suite)

  compiler = release == '13' ? nvcc : nvcc12
  if compiler.found()
    build = [compiler, '-gencode=arch=compute_90,code=sm_90', '-cudart=shared', '--default-stream=per-thread', '-o', '@OUTPUT@', '@INPUT@']
    program = custom_target('lifetime_' + release, input: 'lifetime.cu', output: 'lifetime_' + release,
                            depend_files: require_header, command: build)
    plugin = custom_target('plugin_' + release, input: 'lifetime.cu', output: f'plugin_@release@.so',
                           depend_files: require_header,
                           command: [build, '-DPLUGIN', '-shared', '-Xcompiler=-fPIC'])
    test(f'lifetimes in release @release@', doorbell, args: ['run', '--soft', '--', program.full_path(), plugin.full_path()],
         env: soft_env, depends: [stack, program, plugin], suite: suite)
  else
    test(f'lifetimes in release @release@', skip, args: no_nvcc, suite: suite)
  endif
endforeach

if nvcc.found()
  mixed = custom_target('mixed', input: 'mixed.cu', depend_files: require_header, output: 'mixed', command: [
    nvcc, '-gencode=arch=compute_90,code=sm_90', '-cudart=shared', '-o', '@OUTPUT@', '@INPUT@'])
  test('features together', doorbell, args: ['run', '--soft', '--gpus', '2', '--', mixed.full_path()], env: soft_env,
       depends: [stack, mixed], suite: suite)
else
  test('features together', skip, args: no_nvcc, suite: suite)
endif

test('two devices', executable('devices_test', 'devices_test.c', link_with: [libcuda, libcudart['13']],
                               dependencies: [cuda_headers_dep, util_dep]),
     env: soft_env + {'DOORBELL_SOFT_GPUS': '2'}, depends: stack, suite: suite)

# One program, on NVIDIA's static runtime, on its shared one, and on ours.
if nvcc_newest.found()
  build = [nvcc_newest, '-arch=sm_90', '-Xlinker=-z,now', '-o', '@OUTPUT@', '@INPUT@']
  programs = {}
  foreach linking : ['static', 'shared']
    programs += {linking: custom_target('newest_' + linking, input: 'newest.cu', output: 'newest_' + linking,
                                        depend_files: require_header, command: [build, '-cudart=' + linking])}
  endforeach
  vendor_first = {'LD_LIBRARY_PATH': newest_toolkit / 'lib' + ':' + soft_env['LD_LIBRARY_PATH']}
  foreach name, run : {'static runtime': ['static', {}], 'shared runtime': ['shared', vendor_first],
                       'compiler, our runtime': ['shared', {}]}
    test('newest ' + name, find_program('env'), args: programs[run[0]], env: soft_env + run[1], depends: stack,
         suite: suite)
  endforeach

  wrong = custom_target('wrong_arguments', input: 'wrong_arguments.cu', output: 'wrong_arguments',
                        command: [build, '-cudart=shared'])
  test('wrong arguments, beside the newest runtime', find_program('same_output.sh'), args: [wrong, newest_toolkit / 'lib'],
       env: soft_env, depends: stack, suite: suite)
else
  test('newest toolkit', skip, args: no_nvcc_newest, suite: suite)
endif
