module_tests = {}
foreach name : ['loading', 'linking', 'occupancy', 'tensor_maps', 'im2col', 'device_runtime', 'references']
  module_tests += {name: executable(name, name + '.c', include_directories: root_inc, link_with: libcuda,
                                    dependencies: [cuda_headers_dep, threads_dep])}
endforeach

test('lazy loading', module_tests['loading'], env: soft_env, depends: stack, suite: suite)
test('eager loading', module_tests['loading'], env: soft_env + {'CUDA_MODULE_LOADING': 'EAGER'}, depends: stack,
     suite: suite)
test('linking', module_tests['linking'], env: soft_env, depends: stack, suite: suite)
test('occupancy', module_tests['occupancy'], env: soft_env, depends: stack, suite: suite)
test('references', module_tests['references'], args: files('../../conformance/api/references.ptx'), env: soft_env, depends: stack,
     suite: suite)
test('im2col', module_tests['im2col'], env: soft_env, depends: stack, suite: suite)
test('tensor maps', module_tests['tensor_maps'], args: files('tensor-maps.txt'), env: soft_env, depends: stack,
     suite: suite)

# -dlto puts LTO IR beside each object's PTX, which is what runs when the linked SASS does not fit the GPU.
# These use CUDA 12, since CUDA 13's nvlink cannot load its optimiser in every installation.
foreach source, architecture : {'SASS': 'sm_90', 'PTX': 'sm_80'}
  title = 'link-time optimisation, from ' + source
  if not nvcc12.found()
    test(title, skip, args: wanted ? tool_faults['nvcc-12'] : no_nvcc, suite: suite)
    continue
  endif
  program = custom_target(input: ['separate_main.cu', 'separate_part.cu'], output: 'lto_' + architecture,
                          command: [nvcc12, '-arch=' + architecture, '-rdc=true', '-dlto', '@INPUT@', '-o', '@OUTPUT@'])
  test(title, find_program('env'), args: program, env: soft_env, depends: stack, suite: suite)
endforeach

if not nvcc.found()
  test('device runtime', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif

test('linking with libnvJitLink', module_tests['linking'], env: soft_env, depends: stack, suite: suite,
     args: fs.parent(fs.parent(nvcc.full_path())) / 'lib64/libnvJitLink.so.13')

foreach name, flags : {
  'plain.ptx': ['-ptx'],
  'plain.cubin': ['-cubin'],
  'debug.cubin': ['-cubin', '-G'],
  'linked.cubin': ['-cubin', '-rdc=true', '-dlink', '-Xnvlink', '--suppress-stack-size-warning'],
  'unlinked.fatbin': ['-fatbin', '-rdc=true'],
}
  image = custom_target('device_runtime_' + name, input: 'device_runtime.cu', output: name,
                        command: [nvcc, '-arch=sm_90', '-w', flags, '@INPUT@', '-o', '@OUTPUT@'])
  test('device runtime from ' + name, module_tests['device_runtime'], args: image, env: soft_env, depends: stack,
       suite: suite, timeout: 120)
endforeach

grid_barrier = custom_target('grid_barrier', input: 'grid_barrier.cu', output: 'grid_barrier',
                             command: [nvcc, '-arch=sm_90', '-rdc=true', '@INPUT@', '-o', '@OUTPUT@'])
test('grid barrier of libcudadevrt', find_program('env'), args: grid_barrier, env: soft_env, depends: stack,
     suite: suite)

# With no SASS, the objects' PTX is all there is, and NVIDIA's libcudadevrt lies among them.
separate = custom_target('separate', input: ['separate_main.cu', 'separate_part.cu'], output: 'separate',
                         command: [nvcc, '-gencode', 'arch=compute_80,code=compute_80', '-rdc=true', '@INPUT@', '-o',
                                   '@OUTPUT@'])
test('separate compilation from PTX', find_program('env'), args: separate, env: soft_env, depends: stack,
     suite: suite)

addresses = custom_target('addresses', input: 'addresses.cu', output: 'addresses',
                          command: [nvcc, '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'])
foreach source, forced : {'SASS': '0', 'PTX': '1'}
  test('addresses in variables, from ' + source, find_program('env'), args: addresses, depends: stack, suite: suite,
       env: soft_env + {'CUDA_FORCE_PTX_JIT': forced})
endforeach
