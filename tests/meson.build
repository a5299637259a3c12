# What every folder of tests may use:
#   nvcc, nvcc12   CUDA 13's compiler, and CUDA 12's under the name nvcc-12. Check .found().
#   nvcc_newest    the compiler of the release that include/ declares, under the name nvcc-newest
#   skip           test(NAME, skip, args: no_nvcc) stands in for a test that cannot run
#   needs          test(NAME, needs, args: [TOOL..., '--', COMMAND...]) skips unless those tools of the toolkit work
#   soft_env       a dictionary of variables that put a test on this build and the software GPU; pass `depends: stack`
#   other_gpus     the architectures to try beside sm_90, for DOORBELL_SOFT_MODEL or `run --gpu`
#   gpu_of_each_qmd  fewer of them, for tests of the driver that do not depend on the machine code
#   require_header support/require.cuh, for the `depend_files` of a program that nvcc builds
#   suite          the parts of the folder's path, such as ['libcuda', 'graphs']; pass `suite: suite`
#   fuzz_targets   a dictionary to add to: a name for tests/jit/fuzz/libfuzzer.sh, and the keywords of its executable
# Tests that need a real GPU are in the suite `gpu`. Those that choose the preloaded libraries, or repeat a long test for
# another GPU, are also in `no-sanitizer`.
skip = find_program('support/skip')
needs = find_program('support/needs')
require_header = files('support/require.cuh')
toolkit_tools = {}
tool_faults = {}
foreach name : ['nvcc', 'nvcc-12', 'nvcc-newest', 'ptxas']
  trial = run_command(needs, name, check: false)
  toolkit_tools += {name: find_program(trial.returncode() == 0 ? [name, '/usr/local/cuda/bin' / name] : '', required: false)}
  tool_faults += {name: trial.stdout().strip()}
endforeach
installed_nvcc = toolkit_tools['nvcc']
installed_nvcc12 = toolkit_tools['nvcc-12']
installed_nvcc_newest = toolkit_tools['nvcc-newest']

newest_toolkit = ''
if installed_nvcc_newest.found()
  steps = run_command(installed_nvcc_newest, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
  newest_toolkit = steps.split('TOP=')[1].split('\n')[0]
endif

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

# The GPUs beside the H100 that the driver offers and the software GPU models.
other_gpus = ['sm_75', 'sm_80', 'sm_86', 'sm_89', 'sm_100', 'sm_103', 'sm_120']
gpu_of_each_qmd = ['sm_75', 'sm_86', 'sm_120']

# The tree mirrors the source tree. A folder may use what an earlier one defines.
test_folders = [
  'include', 'util', 'target', 'sass', 'image', 'cache',
  'jit/ptx', 'jit/passes', 'jit/fuzz',
  'softgpu', 'softgpu/sm', 'softgpu/check',
  'libcuda/exports', 'libcuda/modules', 'libcuda/streams', 'libcuda/order', 'libcuda/memory', 'libcuda/graphs',
  'libcuda/robust', 'libcuda/nested', 'libcuda/green',
  'libcudart', 'libcupti', 'tools', 'docs',
  'conformance/kernels', 'conformance/api',
  'system/clients', 'system/install', 'system/released',
]
custom_target('test folders', output: 'folders.stamp', depfile: 'folders.d', build_by_default: true,
              command: [python, files('support/check_folders.py'), '@OUTPUT@', '@DEPFILE@', test_folders])

fuzz_targets = {}
folder_names = ['all']
foreach folder : test_folders
  suite = folder.split('/')
  folder_names += suite
  wanted = false
  foreach name : suite + 'all'
    wanted = wanted or name in get_option('nvcc_tests')
  endforeach
  nvcc = wanted ? installed_nvcc : find_program('', required: false)
  nvcc12 = wanted ? installed_nvcc12 : nvcc
  nvcc_newest = wanted ? installed_nvcc_newest : nvcc
  missing_nvcc = nvcc.found() ? 'nvcc-12' : 'nvcc'
  no_nvcc = wanted ? tool_faults[missing_nvcc] : 'needs nvcc and -Dnvcc_tests=' + suite[-1]
  no_nvcc_newest = wanted ? tool_faults['nvcc-newest'] : no_nvcc
  subdir(folder)
endforeach
foreach name : get_option('nvcc_tests')
  assert(name in folder_names, f'nvcc_tests names "@name@", but tests/ has no folder of that name')
endforeach

# Every build links them, so that they keep in step with the code.
foreach name, keywords : fuzz_targets
  executable('fuzz_' + name, get_option('libfuzzer') ? [] : 'support/fuzz_replay.c',
             link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [], link_with: util_lib, kwargs: keywords)
endforeach
