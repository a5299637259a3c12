test('clients of NVIDIA\'s libraries', python, args: [files('libraries.py'), doorbell], depends: stack, suite: 'gpu',
     timeout: 600, is_parallel: false)

sm80 = '-gencode=arch=compute_80,code=sm_80'
sm90 = '-gencode=arch=compute_90,code=sm_90'
ptx80 = '-gencode=arch=compute_80,code=compute_80'
ours = ['-cudart=none', '-L' + meson.project_build_root(), '-l:libcudart.so.13', '-Xlinker=-rpath,$ORIGIN/../../..']

# For each release: the options of each object file, and for each program its object and its runtime.
builds = {
  '13': [nvcc, {'sm90': sm90, 'ptx80': ptx80, 'sm90_ptx80': [sm90, ptx80], 'sm80': sm80}, {
    'sm90': ['sm90', '-cudart=shared'],
    'ptx80': ['ptx80', '-cudart=shared'],
    'sm90_ptx80': ['sm90_ptx80', '-cudart=shared'],
    'sm80': ['sm80', '-cudart=shared'],
    'linked': ['sm90', ours],
    'static': ['sm90', '-cudart=static'],
  }],
  '12': [nvcc12, {'12': sm90}, {'12_shared': ['12', '-cudart=shared'], '12_static': ['12', '-cudart=static']}],
  # With no options nvcc gives sm_75 SASS, its PTX in the newest version, and the static runtime.
  'newest': [nvcc_newest, {'newest': []}, {'newest_default': ['newest', []]}],
}

foreach release, build : builds
  title = release == 'newest' ? 'vector add, newest CUDA' : 'vector add, CUDA ' + release
  if not build[0].found()
    test(title, skip, args: release == 'newest' ? no_nvcc_newest : no_nvcc, suite: suite)
    continue
  endif
  objects = {}
  foreach name, options : build[1]
    output = f'vector_add_@name@.o'
    objects += {name: custom_target(output, input: 'vector_add.cu', output: output,
                                    command: [build[0], options, '-c', '-o', '@OUTPUT@', '@INPUT@'])}
  endforeach
  programs = []
  foreach name, parts : build[2]
    output = 'vector_add_' + name
    programs += custom_target(output, input: objects[parts[0]], output: output, depends: libcudart['13'],
                              build_by_default: true,
                              command: [build[0], '--no-device-link', parts[1], '-o', '@OUTPUT@', '@INPUT@'])
  endforeach
  if release == '13'
    vector_adds = programs
  endif
  script = [files('vector_add.py'), meson.project_build_root(), '--release', release]
  test(title, python, args: [script, '--soft'], depends: [stack, programs], suite: suite + 'no-sanitizer',
       timeout: 120)
  test(title, python, args: script, depends: [stack, programs], suite: 'gpu', timeout: 120, is_parallel: false)
endforeach

if nvcc.found()
  every_gpu = ['-gencode=arch=compute_75,code=compute_75']
  foreach gpu : other_gpus
    every_gpu += '-gencode=arch=compute_@0@,code=@1@'.format(gpu.substring(3), gpu)
  endforeach
  for_other_gpus = [
    custom_target(input: 'vector_add.cu', output: 'vector_add_every_gpu', build_by_default: true,
                  command: [nvcc, every_gpu, '-o', '@OUTPUT@', '@INPUT@']),
    custom_target(input: 'occupancy.cu', output: 'occupancy', depend_files: require_header, build_by_default: true,
                  command: [nvcc, '-arch=compute_75', '-o', '@OUTPUT@', '@INPUT@']),
  ]
endif
foreach gpu : other_gpus
  foreach part : gpu in ['sm_86', 'sm_120'] ? ['nvcc', 'tinygrad'] : ['nvcc'] # one for each QMD that tinygrad has
    if nvcc.found()
      test(f'@part@ on @gpu@', python, args: [files('on_card.py'), part, meson.project_build_root(), gpu],
           depends: [stack, vector_adds, for_other_gpus], suite: suite + 'no-sanitizer', timeout: 300)
    else
      test(f'@part@ on @gpu@', skip, args: no_nvcc, suite: suite)
    endif
  endforeach
endforeach

# nvcc only finds the toolkit's headers and libraries for these.
foreach name, libraries : {'cublas': ['-lcublas', '-lcublasLt'], 'cudnn': ['-lcudnn']}
  title = name + ' against the CPU'
  if not nvcc.found()
    test(title, skip, args: no_nvcc, suite: suite)
    continue
  elif run_command(nvcc, '-E', '-x', 'c++', '-include', name + '.h', '/dev/null', '-o', '/dev/null', check: false).returncode() != 0
    test(title, skip, args: 'needs the toolkit\'s ' + name, suite: suite)
    continue
  endif
  sweep = custom_target(input: name + '_sweep.cu', output: name + '_sweep', depend_files: 'tensors.cuh',
                        build_by_default: true,
                        command: [nvcc, '-O1', '-x', 'c++', '@INPUT@', libraries, '-o', '@OUTPUT@'])
  test(title, doorbell, args: ['run', '--soft', '--', sweep], depends: stack, suite: suite + 'no-sanitizer',
       env: {'CUDA_CACHE_DISABLE': '1'}, timeout: 300)
  foreach gpu : name == 'cublas' ? other_gpus : []
    kinds = gpu.startswith('sm_10') ? ['f32'] : ['f32', 'f16'] # halves may need tensor memory there
    test(f'cuBLAS on @gpu@', doorbell, args: ['run', '--soft', '--gpu', gpu, '--', sweep, '1', '1', kinds],
         env: {'CUDA_DISABLE_PTX_JIT': '1', 'DOORBELL_CHECK_HAZARDS': '1'}, depends: stack,
         suite: suite + 'no-sanitizer', timeout: 300)
  endforeach
endforeach
