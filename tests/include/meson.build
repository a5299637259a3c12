compare_headers = files('compare_headers.py')
with_toolkit = ['nvcc', '--', python.full_path(), compare_headers]
driver_header = [files('../../include/cuda.h'), '--also', 'cudaProfiler.h']
test('cuda.h', needs, args: [with_toolkit, driver_header], suite: 'include')
test('cuda.h per-thread', needs, args: [with_toolkit, driver_header, '-DCUDA_API_PER_THREAD_DEFAULT_STREAM'],
     suite: 'include')

runtime_header = files('../../include/cuda_runtime_api.h')
test('cuda_runtime_api.h', needs, args: [with_toolkit, runtime_header, '--also', 'cuda_profiler_api.h'],
     suite: 'include')
if installed_nvcc12.found()
  # nvcc says where its headers are.
  steps = run_command(installed_nvcc12, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
  toolkit12_headers = steps.split('INCLUDES="-I')[1].split('"')[0]
  test('cuda_runtime_api.h, release 12', python, suite: 'include',
       args: [compare_headers, runtime_header, '--older', '--toolkit', toolkit12_headers, '-DCUDART_VERSION=12040'])
else
  test('cuda_runtime_api.h, release 12', skip, args: tool_faults['nvcc-12'], suite: 'include')
endif
