driver_tests = {}
foreach name : ['streams', 'copies', 'exhaustion', 'capabilities', 'visibility', 'waits', 'pending', 'dead_recorder',
                'clock_request', 'imported_events', 'array_copies', 'warm_up']
  driver_tests += {name: executable(name, name + '.c', link_with: libcuda, include_directories: root_inc,
                                    dependencies: [cuda_headers_dep, threads_dep, dependency('dl')])}
endforeach

foreach name, setup : {
  'streams': ['streams', {}],
  'streams on sm_75': ['streams', {'DOORBELL_SOFT_MODEL': 'sm_75'}],
  'visibility': ['visibility', {}],
  'waits': ['waits', {'DOORBELL_SOFT_GPUS': '2'}],
  'pending': ['pending', {}],
  'the memory of imported events': ['imported_events', {}],
  'a dead recorder': ['dead_recorder', {}],
  'copies of arrays': ['array_copies', {}],
  'copies': ['copies', {}],
  'what is made ahead': ['warm_up', {}],
  'copies between GPUs': ['copies', {'DOORBELL_SOFT_GPUS': '2'}],
  'copies with a small BAR1': ['copies', {'DOORBELL_SOFT_BAR1': '32M'}],
  'capabilities': ['capabilities', {'DOORBELL_SOFT_GPUS': '2'}],
  'exhaustion': ['exhaustion', {'DOORBELL_SOFT_MEMORY': '1G'}],
}
  test(name, driver_tests[setup[0]], env: soft_env + setup[1], depends: stack, suite: suite, timeout: 300)
endforeach

foreach name, gpu : {'the clock request': 'sm_90', 'the clock request, after a check of the card': 'sm_86'}
  test(name, driver_tests['clock_request'], args: get_option('clock_request') ? [] : 'off',
       env: soft_env + {'DOORBELL_SOFT_MODEL': gpu}, depends: stack, suite: suite)
endforeach
test('the clock request, turned off', driver_tests['clock_request'], args: 'off',
     env: soft_env + {'CUDA_DISABLE_PERF_BOOST': '1'}, depends: stack, suite: suite)
