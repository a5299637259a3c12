# What every folder of tests may use:
#   nvcc, nvcc12   CUDA 13's compiler, and CUDA 12's under the name nvcc-12. Check .found().
#   skip           test(NAME, skip, args: no_nvcc) stands in for a test that cannot run
#   soft_env       a dictionary of variables that put a test on this build and the software GPU; pass `depends: stack`
# Tests that need a real GPU are in the suite `gpu`, and those that choose the loader's libraries themselves in `loader`.
skip = find_program('skip')
installed_nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
if installed_nvcc.found() and not run_command(installed_nvcc, '--version', check: false).stdout().contains('release 13.')
  installed_nvcc = find_program('', required: false)
endif
installed_nvcc12 = find_program('nvcc-12', required: false)

# A sanitizer's runtime must be the first library, also in programs that were built without it.
preload = []
foreach sanitizer, runtime : {'address': 'libasan.so', 'thread': 'libtsan.so'}
  if get_option('b_sanitize').contains(sanitizer)
    preload += run_command(cc.cmd_array(), '-print-file-name=' + runtime, check: true).stdout().strip()
  endif
endforeach

soft_env = {
  'LD_PRELOAD': ':'.join(preload + [meson.project_build_root() / 'libsoftgpu.so']),
  'LD_LIBRARY_PATH': meson.project_build_root(),
  'CUDA_CACHE_PATH': meson.current_build_dir() / 'compute-cache',
  'DOORBELL_CHECK_HAZARDS': '1',
  'DOORBELL_JIT': 'native',
  'ASAN_OPTIONS': 'detect_leaks=0', # shells and interpreters run under these variables too
}

foreach folder : ['include', 'util', 'sass', 'image', 'cache', 'sm', 'softgpu', 'kmd-interface', 'kernels', 'api',
                  'exports', 'modules', 'driver', 'order', 'memory', 'graphs', 'textures', 'runtime', 'ptx', 'jit', 'fuzz',
                  'tools', 'clients', 'robust', 'install']
  if fs.exists(folder / 'meson.build')
    wanted = folder in get_option('nvcc_tests') or 'all' in get_option('nvcc_tests')
    nvcc = wanted ? installed_nvcc : find_program('', required: false)
    nvcc12 = wanted ? installed_nvcc12 : nvcc
    no_nvcc = wanted ? 'needs nvcc' : 'needs nvcc and -Dnvcc_tests=' + folder
    subdir(folder)
  endif
endforeach
