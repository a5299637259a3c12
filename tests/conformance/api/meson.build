test('waivers', python, args: ['-B', files('test_waivers.py')], suite: suite)

if not nvcc.found()
  test('api', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif

toolkit = run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip().split('/bin/nvcc')[0]
static_runtime = cc.find_library('cudart_static', static: true, dirs: [toolkit / 'lib64', toolkit / 'lib'])
compile = [nvcc, '-std=c++17', '-O1', '-Werror', 'all-warnings', '-Xcompiler', '-Wall,-Wextra,-Werror']
headers = files('conform.h', 'rt_separate.h', 'textures.h')

gpu = get_option('api_gpu').substring(3)
is_recorded_gpu = gpu == '90'
code = {}
foreach target : ['75', '80', '90', '90a', '100', gpu]
  code += {f'sm@target@': f'-gencode=arch=compute_@target@,code=sm_@target@',
           f'ptx@target@': f'-gencode=arch=compute_@target@,code=compute_@target@'}
endforeach
own_code = code['sm' + gpu]
usual_code = [own_code, code['ptx' + gpu]]

# Without -compress-all, small cubins stay uncompressed in every mode.
compress = {'none': ['--compress-mode=none']}
foreach mode : ['speed', 'size']
  compress += {mode: [f'--compress-mode=@mode@', '-Xfatbin', '-compress-all']}
endforeach

# What the driver API programs load.
image_options = {
  'kernels.cubin': ['-cubin', '-arch=sm_' + gpu],
  'kernels-sm80.cubin': ['-cubin', gpu.startswith('8') ? '-arch=sm_90' : '-arch=sm_80'], # one that does not fit
  'kernels.ptx': ['-ptx', gpu == '75' ? '-arch=compute_75' : '-arch=compute_80'],
}
foreach mode, options : compress
  image_options += {f'kernels-@mode@.fatbin': ['-fatbin', usual_code, options]}
endforeach
built = [custom_target('garbage.bin', output: 'garbage.bin', capture: true, command: ['seq', '1000'])]
foreach name, options : image_options
  built += custom_target(name, input: 'kernels.cu', output: name, depend_files: headers,
                         command: [compile, options, '-o', '@OUTPUT@', '@INPUT@'])
endforeach

built += custom_target(input: 'references.ptx', output: 'references.cubin',
                       command: [nvcc, '-cubin', '-arch=sm_' + gpu, '-o', '@OUTPUT@', '@INPUT@'])
configure_file(input: 'references.ptx', output: 'references.ptx', copy: true)

attribute_list = custom_target('attributes.inc', output: 'attributes.inc', capture: true, command: [
  'sed', '-nE', '/^ *CU_DEVICE_ATTRIBUTE_[A-Z0-9_]* *=/{s/ *=.*/)/;s/.*CU_DEVICE_ATTRIBUTE_/ATTRIBUTE(/;p}',
  toolkit / 'include/cuda.h'])
foreach name : ['device_attributes', 'drv_arrays', 'drv_capture', 'drv_capture_rules', 'drv_contexts', 'drv_copies', 'drv_error_names',
                'drv_events', 'drv_graph_edits', 'drv_graph_memory', 'drv_graphs', 'drv_init', 'drv_jit', 'drv_launch',
                'drv_library', 'drv_memory', 'drv_modules', 'drv_pools', 'drv_primary_context', 'drv_proc_address',
                'drv_callers', 'drv_green', 'drv_green_splits', 'drv_older_launches', 'drv_references', 'drv_wrong',
                'drv_small_calls', 'drv_streams', 'drv_values', 'drv_virtual_memory']
  built += executable(name, name + '.c', attribute_list, dependencies: [cuda_headers_dep, threads_dep], link_with: libcuda)
endforeach
built += executable('stack', 'stack.c', dependencies: [cuda_headers_dep, dependency('dl')], link_with: libcuda)

# The runtime API programs: for each object file, its source and options.
units = {}
foreach name : ['device_properties', 'rt_arrays', 'rt_cooperative', 'rt_device_malloc', 'rt_error_names',
                'rt_graph_loops', 'rt_last_error', 'rt_memcpy', 'rt_mixed', 'rt_printf', 'rt_reset',
                'rt_surfaces', 'rt_symbols', 'rt_textures', 'rt_threads']
  units += {name: [name + '.cu', usual_code]}
endforeach
if gpu.to_int() >= 90
  units += {'rt_clusters': ['rt_clusters.cu', usual_code], 'rt_block_size': ['rt_block_size.cu', usual_code]}
endif
# These leave most of a struct zero.
foreach name : ['rt_busy', 'rt_capture_calls', 'rt_graph_nodes', 'rt_memory_kinds', 'rt_settings']
  units += {name: [name + '.cu', [own_code, '-Xcompiler', '-Wno-missing-field-initializers']]}
endforeach
foreach fault : ['assert', 'illegal_address', 'misaligned', 'trap']
  units += {'fault_' + fault: ['fault.cu', [usual_code, '-DFAULT_' + fault]]}
endforeach
# Which of these images fits, and so their records, hold for one GPU alone.
if is_recorded_gpu
  foreach images : ['sm80', 'sm90', 'sm90a', 'sm100', 'ptx75', 'ptx90', 'ptx90a', 'ptx100', 'sm80_ptx80', 'sm90_ptx75',
                    'sm80_sm90_ptx90', 'ptx75_ptx80_ptx90']
    options = []
    foreach image : images.split('_')
      options += code[image]
    endforeach
    units += {'selection_' + images: ['selection.cu', options]}
  endforeach
  foreach mode, options : compress
    units += {'selection_compress_' + mode: ['selection.cu', [code['sm90'], code['ptx75'], options]]}
  endforeach
endif

objects = {}
foreach name, unit : units
  objects += {name: custom_target(name + '.o', input: unit[0], output: name + '.o', depend_files: headers,
                                  command: [compile, unit[1], '-c', '-o', '@OUTPUT@', '@INPUT@'])}
endforeach
relocatable = []
foreach name : ['rt_separate', 'rt_separate_library']
  relocatable += custom_target(name + '.o', input: name + '.cu', output: name + '.o', depend_files: headers,
                               command: [compile, own_code, '-dc', '-o', '@OUTPUT@', '@INPUT@'])
endforeach
objects += {'rt_separate': relocatable + custom_target('rt_separate_link.o', input: relocatable, output: 'rt_separate_link.o',
  command: [nvcc, own_code, '-dlink', '-Xnvlink', '--suppress-stack-size-warning', '-o', '@OUTPUT@', '@INPUT@'])}

nested = custom_target('rt_nested.o', input: 'rt_nested.cu', output: 'rt_nested.o', depend_files: headers,
                       command: [compile, own_code, '-dc', '-o', '@OUTPUT@', '@INPUT@'])
device_library = cc.find_library('cudadevrt', static: true, dirs: [toolkit / 'lib64', toolkit / 'lib'])
objects += {'rt_nested': [nested, custom_target('rt_nested_link.o', input: nested, output: 'rt_nested_link.o',
                                                command: [nvcc, own_code, '-dlink', '-o', '@OUTPUT@', '@INPUT@'])]}

# Each is linked twice: with our runtime, and with NVIDIA's static one.
foreach name, inputs : objects
  link_options = {'link_language': 'c', 'link_args': '-lstdc++'}
  built += executable(name, inputs, link_with: [libcuda, libcudart['13']], dependencies: [device_library, threads_dep],
                      kwargs: link_options)
  built += executable(name + '.static', inputs, link_with: libcuda, dependencies: [device_library, static_runtime, threads_dep],
                      kwargs: link_options)
endforeach

check = ['-B', files('run.py'), meson.current_build_dir(), 'check']
api_env = soft_env + {'DOORBELL_DRIVER_VERSION': '13.0', 'DOORBELL_SOFT_MODEL': get_option('api_gpu')}
foreach group : ['drv', 'rt', 'fault', 'device'] + (is_recorded_gpu ? ['selection', 'cache'] : [])
  test_options = {'env': api_env, 'depends': [stack, built], 'suite': suite, 'timeout': 240}
  test(group, python, args: [check, group + '_*'], kwargs: test_options)
  if group != 'drv'
    test(group + ', static runtime', python, args: [check, group + '_*', '--static'], kwargs: test_options)
  endif
endforeach

# These load no code, so they suit every GPU.
foreach other : is_recorded_gpu ? other_gpus : []
  test('device, ' + other, python, args: [check, 'device_*'], env: api_env + {'DOORBELL_SOFT_MODEL': other},
       depends: [stack, built], suite: suite)
endforeach
