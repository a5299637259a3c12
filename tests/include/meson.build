compare_headers = files('compare_headers.py')
driver_header = [files('../../include/cuda.h'), '--also', 'cudaProfiler.h']
runtime_header = files('../../include/cuda_runtime_api.h')
foreach name, header : {'cuda.h': driver_header,
                        'cuda.h per-thread': [driver_header, '-DCUDA_API_PER_THREAD_DEFAULT_STREAM'],
                        'cuda_runtime_api.h': [runtime_header, '--also', 'cuda_profiler_api.h']}
  if installed_nvcc_newest.found()
    test(name, python, args: [compare_headers, header, '--toolkit', newest_toolkit / 'include'], suite: suite)
  else
    test(name, skip, args: tool_faults['nvcc-newest'], suite: suite)
  endif
endforeach

if installed_nvcc12.found()
  # nvcc says where its headers are.
  steps = run_command(installed_nvcc12, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
  toolkit12_headers = steps.split('INCLUDES="-I')[1].split('"')[0]
  test('cuda_runtime_api.h, release 12', python, suite: suite,
       args: [compare_headers, runtime_header, '--older', '--toolkit', toolkit12_headers, '-DCUDART_VERSION=12040'])
else
  test('cuda_runtime_api.h, release 12', skip, args: tool_faults['nvcc-12'], suite: suite)
endif
