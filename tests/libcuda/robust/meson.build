job = static_library('job', 'job.c', 'green.c', 'migration.c', 'nesting.c', 'network.c', 'profile.c', 'tour.c',
                     include_directories: root_inc, dependencies: cuda_headers_dep)
robust = {}
foreach name : ['crowd', 'failures', 'handles', 'process', 'stress', 'wrap']
  robust += {name: executable(name, name + '.c', link_with: [job, libcuda, libcupti['13'], util_lib],
                              include_directories: root_inc, dependencies: [cuda_headers_dep, threads_dep, dependency('dl')])}
endforeach
robust += {'unload': executable('unload', 'unload.c', include_directories: root_inc,
                                dependencies: [cuda_headers_dep, threads_dep, dependency('dl')])}

# These programs are ours alone, so a sanitizer may look for leaks in them.
robust_env = soft_env + {'ASAN_OPTIONS': 'detect_leaks=1'}
robust_test = {'suite': suite, 'depends': stack, 'timeout': 600}
uncached_env = robust_env + {'CUDA_CACHE_DISABLE': '1'}

test('failing requests', robust['failures'], args: 'requests', env: robust_env, kwargs: robust_test)
test('failing allocations', robust['failures'], args: 'allocations', env: uncached_env, kwargs: robust_test)
test('failing allocations with the cache', robust['failures'], args: 'allocations', env: robust_env, kwargs: robust_test)
foreach what : ['requests', 'allocations']
  foreach program, where : {'tour': 'on a tour', 'nesting': 'among children', 'green': 'in a green context',
                            'migration': 'in a migration', 'network': 'in a network', 'profile': 'under CUPTI'}
    test(f'failing @what@ @where@', robust['failures'], args: [what, program], env: robust_env, kwargs: robust_test)
  endforeach
endforeach
test('failing allocations under doorbell trace', doorbell, env: robust_env, kwargs: robust_test,
     args: ['trace', '-o', '/dev/null', '--', robust['failures'], 'allocations'])
test('wrong handles', robust['handles'], env: robust_env, kwargs: robust_test)
test('process life', robust['process'], env: robust_env, kwargs: robust_test)
test('dlclose', robust['unload'], env: robust_env, kwargs: robust_test)
test('16 threads', robust['stress'], args: ['16', '8', '100'], env: robust_env, kwargs: robust_test)

test('8 processes', robust['crowd'], args: ['8', '20'], env: robust_env, kwargs: robust_test)
test('long streams', robust['stress'], args: ['8', '1', '5000'], env: robust_env, kwargs: robust_test)
test('context cycles', robust['stress'], args: '200', env: robust_env, kwargs: robust_test)
test('counters that wrap', robust['wrap'], env: robust_env, kwargs: robust_test)
plain_env = robust_env + {'DOORBELL_DEBUG': 'plain'}
test('counters that wrap on the plain path', robust['wrap'], env: plain_env, kwargs: robust_test)
test('failing requests on the plain path', robust['failures'], args: ['requests', 'tour'], env: plain_env,
     kwargs: robust_test)
test('small BAR1', robust['stress'], args: ['4', '2', '1000'], env: robust_env + {'DOORBELL_SOFT_BAR1': '256M'},
     kwargs: robust_test)
foreach release : module_releases
  test('release ' + release, robust['stress'], args: ['1', '1', '10'],
       env: robust_env + {'DOORBELL_SOFT_RELEASE': release}, kwargs: robust_test)
endforeach

# It has the assertion whatever the option lock_ranks says.
test('lock order', executable('lock_order', 'lock_order.c', meson.project_source_root() / 'libcuda/base/lock.c',
                              c_args: '-DCHECK_LOCK_RANKS=', include_directories: root_inc, dependencies: threads_dep),
     suite: suite)
