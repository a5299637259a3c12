ptx_language = files('language.ptx')
test('diagnostics', executable('diagnostics', 'diagnostics.c', dependencies: jit_dep),
     args: [ptx_language, files('additions.ptx')], suite: suite, timeout: 120)

fuzz_targets += {'ptx': {'sources': files('fuzz_ptx.c'), 'dependencies': jit_dep}}

ptx_env = soft_env + {'CUDA_CACHE_DISABLE': '1', 'CUDA_LOG_FILE': 'stderr', 'PYTHONDONTWRITEBYTECODE': '1'}
ptx_test = {'env': ptx_env, 'depends': stack, 'suite': suite, 'timeout': 300}
test('language', executable('language', 'language.c', dependencies: [jit_dep, cuda_headers_dep], link_with: libcuda),
     args: ptx_language, kwargs: ptx_test)

additions = executable('additions', 'additions.c', include_directories: root_inc, link_with: libcuda,
                       dependencies: cuda_headers_dep)
test('additions of PTX 9', additions, args: files('additions.ptx'), kwargs: ptx_test)
test('register pool', executable('pool', 'pool.c', include_directories: root_inc, link_with: libcuda,
                                 dependencies: cuda_headers_dep), kwargs: ptx_test)
test('producers', executable('producers', 'producers.c', dependencies: [jit_dep, cuda_headers_dep], link_with: libcuda),
     kwargs: ptx_test)

host_modes = executable('host_modes', 'host_modes.c', include_directories: root_inc, link_with: libcuda,
                        dependencies: [cuda_headers_dep, m_dep, dependency('dl')])
test('host modes', host_modes, kwargs: ptx_test)
refusals = executable('refusals', 'refusals.c', include_directories: root_inc, link_with: libcuda,
                      dependencies: [cuda_headers_dep, dependency('dl')])
foreach mode : ['LAZY', 'EAGER']
  test('refusals, ' + mode, refusals, env: soft_env + {'CUDA_MODULE_LOADING': mode}, depends: stack, suite: suite)
endforeach

clang = find_program('clang', required: false)
if clang.found() and run_command(clang, '--print-targets', check: false).stdout().contains('nvptx64')
  from_clang = executable('from_clang', 'from_clang.c', include_directories: root_inc, dependencies: cuda_headers_dep,
                          link_with: libcuda)
  foreach level : ['O0', 'O2']
    text = custom_target(input: 'from_clang.c', output: f'from_clang_@level@.ptx',
                         command: [clang, '--target=nvptx64-nvidia-cuda', '-march=sm_70', '-Xclang', '-target-feature',
                                   '-Xclang', '+ptx71', '-ffreestanding', '-' + level, '-S', '@INPUT@', '-o', '@OUTPUT@'])
    test('from clang -' + level, from_clang, args: text, kwargs: ptx_test)
  endforeach
else
  test('from clang', skip, args: 'needs clang with the target nvptx64', suite: suite)
endif

if not nvcc.found()
  test('forms and libraries', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif

vendor_linker = fs.parent(fs.parent(nvcc.full_path())) / 'lib64/libnvJitLink.so.13'
test('host modes with libnvJitLink', host_modes, args: vendor_linker, kwargs: ptx_test)
test('refusals with libnvJitLink', refusals, args: vendor_linker, env: soft_env, depends: stack, suite: suite)
test('forms', find_program('compare_forms.py'), args: ['--ptxas', fs.parent(nvcc.full_path()) / 'ptxas'], kwargs: ptx_test)
foreach gpu : other_gpus
  test('forms on ' + gpu, find_program('compare_forms.py'), env: ptx_env + {'DOORBELL_SOFT_MODEL': gpu}, depends: stack,
       args: ['--ptxas', fs.parent(nvcc.full_path()) / 'ptxas', '--gpu', gpu, '--threads', '128'],
       suite: suite + 'no-sanitizer', timeout: 300)
endforeach
foreach name : ['libraries', 'groups']
  program = custom_target(input: name + '.cu', output: name, depend_files: ['check.cuh', require_header],
                          command: [nvcc, '-std=c++17', '-arch=compute_90', '-code=compute_90', '-cudart', 'shared',
                                    '@INPUT@', '-o', '@OUTPUT@'])
  test(name, find_program('env'), args: program, kwargs: ptx_test)
endforeach
