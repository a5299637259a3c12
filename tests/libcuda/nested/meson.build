fuzz_targets += {'orders': {'sources': files('fuzz_orders.c', '../../../libcuda/nested/family.c'),
                            'include_directories': root_inc, 'dependencies': cuda_headers_dep}}
test('order of children', executable('orders', 'orders.c', kwargs: fuzz_targets['orders']), suite: suite)

if not nvcc.found()
  test('children', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif

nested_test = {'depends': stack, 'suite': suite, 'timeout': 120}
device_library = run_command('sh', '-c', 'find -L "$(dirname "$(realpath "$0")")"/../lib* -name libcudadevrt.a | head -1',
                             nvcc.full_path(), check: true).stdout().strip()
test('link with libcudadevrt.a', executable('archive', 'archive.c', link_with: [job, libcuda],
                                            include_directories: root_inc, dependencies: cuda_headers_dep),
     args: device_library, env: soft_env, kwargs: nested_test)

compile_children = ['-std=c++17', '-rdc=true', '-I', meson.project_source_root(), '@INPUT@', '-o', '@OUTPUT@']
children = custom_target('children', input: 'children.cu', output: 'children', depend_files: require_header,
                         command: [nvcc, '-arch=sm_90', '-lineinfo', compile_children])
test('children', find_program('env'), args: children, env: soft_env, kwargs: nested_test)
test('children from PTX', find_program('env'), args: children, env: soft_env + {'CUDA_FORCE_PTX_JIT': '1'},
     kwargs: nested_test)
test('a child faults', find_program('env'), args: [children, 'fault'], env: soft_env, kwargs: nested_test)
test('children under the checker', doorbell, args: ['check', '--', children], env: soft_env, kwargs: nested_test)
test('the checker finds a child', find_program('sh'), env: soft_env, kwargs: nested_test,
     args: ['-c', '"$0" check -- "$1" bugs 2>&1 | grep -A3 "out-of-bounds: a write" | grep writes', doorbell, children])

if nvcc12.found()
  children_12 = custom_target('children_12', input: 'children.cu', output: 'children_12', depend_files: require_header,
                              command: [nvcc12, '-arch=sm_80', compile_children])
  test('children of CUDA 12 on the plain path', find_program('env'), args: children_12,
       env: soft_env + {'DOORBELL_SOFT_MODEL': 'sm_86'}, kwargs: nested_test)
else
  test('children of CUDA 12', skip, args: no_nvcc, suite: suite)
endif
