test('manifest', find_program('manifest.sh'), args: '--check', suite: suite)

# Without contraction the generated inputs are the same on every host.
kernel_harness = executable('harness', 'harness.c', c_args: '-ffp-contract=off',
                            dependencies: [cuda_headers_dep, m_dep, threads_dep], link_with: libcuda)
if not nvcc.found()
  test('kernel corpus', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif

kernel_files = []
foreach line : fs.read('manifest.txt').strip().split('\n')
  name = line.split()[0]
  if name != '#' and name not in kernel_files
    kernel_files += name
  endif
endforeach

kernel_check = ['check', files('manifest.txt'), meson.current_source_dir() / 'expected']
kernel_modules = []
kernel_cubins = []
kernel_texts = {}
foreach name : kernel_files
  arch = name.endswith('_90a') ? '90a' : '90'
  variants = {'ptx': [f'-arch=compute_@arch@']}
  if name.startswith('apps_')
    variants += {'debug.ptx': [f'-arch=compute_@arch@', '-G'], 'compute_75.ptx': ['-arch=compute_75']}
  endif
  modules = {}
  foreach suffix, flags : variants
    modules += {suffix: custom_target(output: f'@name@.@suffix@', input: name + '.cu',
                                      depend_files: ['corpus.cuh', 'mbarrier.cuh'],
                                      command: [nvcc, '-std=c++17', flags, '-ptx', '@INPUT@', '-o', '@OUTPUT@'])}
  endforeach
  modules += {'cubin': custom_target(output: name + '.cubin', input: modules['ptx'],
                                     command: [nvcc, f'-arch=sm_@arch@', '-cubin', '@INPUT@', '-o', '@OUTPUT@'])}
  kernel_cubins += modules['cubin']
  kernel_texts += {name: modules['ptx']}
  foreach suffix, module : modules
    kernel_modules += module
    test(f'@name@.@suffix@', kernel_harness, args: [kernel_check, module], depends: stack, timeout: 300,
         env: soft_env + {'CUDA_CACHE_DISABLE': '1', 'CUDA_LOG_FILE': 'stderr', 'DOORBELL_DEBUG': 'verify'},
         suite: suite + (suffix == 'cubin' ? 'kernels-cubin' : 'kernels-ptx'))
  endforeach
endforeach

# The hazard checker makes the software SM go step by step, and only a CPU without its features picks a lesser copy.
foreach level, hidden : {'the best vectors': '', 'AVX2': '-AVX512F', 'SSE2': '-AVX2'}
  test('corpus in chains, with ' + level, kernel_harness, args: [kernel_check, kernel_cubins], depends: stack,
       env: soft_env + {'DOORBELL_CHECK_HAZARDS': '0', 'GLIBC_TUNABLES': 'glibc.cpu.hwcaps=' + hidden},
       timeout: 300, suite: suite + 'kernels-cubin')
endforeach
test('corpus as nvdisasm prints it', needs, args: [test_nvdisasm, sass_disassemble, '90a', 'cubins', kernel_cubins],
     suite: 'sass', timeout: 120)
test('corpus has no hazard', sass_walk, args: kernel_cubins, suite: 'sass')
test('faults in the corpus are found', sass_walk, args: ['--mutate', kernel_cubins[0], kernel_cubins[1]], suite: 'sass')

# A sample for each other generation, of the files whose code differs most between them.
foreach gpu : toolkit_tools['ptxas'].found() ? other_gpus : []
  cubins = []
  foreach name : ['apps_sgemm_tiled', 'core_atomic', 'core_barrier', 'core_f16', 'core_warp_divergent', 'tensor_mma']
    made = custom_target(input: kernel_texts[name], output: [f'@name@.@gpu@.ptx', f'@name@.@gpu@.cubin', f'@name@.@gpu@.txt'],
                         build_by_default: true,
                         command: [files('for_gpu.py'), toolkit_tools['ptxas'], gpu, files('manifest.txt'), '@INPUT@', '@OUTPUT0@'])
    cubins += made[1]
    test(f'@name@ on @gpu@', kernel_harness, args: ['check', made[2], kernel_check[2], made[0], made[1]],
         depends: stack, timeout: 300, suite: suite + 'kernels-gpus',
         env: soft_env + {'CUDA_CACHE_DISABLE': '1', 'CUDA_LOG_FILE': 'stderr', 'DOORBELL_DEBUG': 'verify',
                          'DOORBELL_JIT': 'native', 'DOORBELL_SOFT_MODEL': gpu})
  endforeach
  test(f'sample of @gpu@ as nvdisasm prints it', needs, args: [test_nvdisasm, sass_disassemble, gpu.substring(3), 'cubins', cubins],
       suite: suite + 'kernels-gpus', timeout: 120)
endforeach
alias_target('kernel-corpus', kernel_harness, kernel_modules)
