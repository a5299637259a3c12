foreach name : ['advice', 'compression', 'contexts', 'fork', 'graph_memory', 'pool', 'random_memory', 'remap', 'shared_pool', 'sharing',
               'virtual']
  program = executable(name + '_test', name + '_test.c', link_with: libcuda,
                       dependencies: [cuda_headers_dep, util_dep, threads_dep])
  test(name, program, depends: stack, suite: suite, timeout: 120,
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_MEMORY': '1G', 'DOORBELL_SOFT_LINKS': 'none'})
  if name == 'graph_memory'
    test('graph memory on a full-sized GPU', program, env: soft_env, depends: stack, suite: suite, timeout: 120)
  elif name == 'compression'
    test('no compression on sm_86', program, env: soft_env + {'DOORBELL_SOFT_MODEL': 'sm_86'}, depends: stack,
         suite: suite)
  elif name == 'sharing'
    test('sharing on release 535', program, env: soft_env + {'DOORBELL_SOFT_RELEASE': '535'}, depends: stack,
         suite: suite)
  endif
endforeach

peer_test = executable('peer_test', 'peer_test.c', link_with: libcuda,
                       dependencies: [cuda_headers_dep, util_dep, threads_dep])
foreach name, variables : {'NVLink': {}, 'release 535': {'DOORBELL_SOFT_RELEASE': '535'},
                           'no links': {'DOORBELL_SOFT_LINKS': 'none'}, 'lossy links': {'DOORBELL_SOFT_LINKS': 'lossy'}}
  test('peers with ' + name, peer_test, args: 'DOORBELL_SOFT_LINKS' in variables ? 'apart' : [], depends: stack,
       env: soft_env + variables + {'DOORBELL_SOFT_GPUS': '3'}, suite: suite, timeout: 120)
endforeach

without_userfault = executable('without_userfault', 'without_userfault.c')
managed_env = soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_MEMORY': '1G', 'MANAGED_SPIN_MS': '60000'}
foreach name : ['moves', 'touches']
  program = executable(f'managed_@name@_test', f'managed_@name@_test.c', link_with: libcuda,
                       dependencies: [cuda_headers_dep, util_dep, threads_dep])
  test('managed ' + name, program, env: managed_env, depends: stack, suite: suite, timeout: 300)
  if name == 'moves'
    test('managed memory without userfaultfd', without_userfault, args: program, env: managed_env, depends: stack,
         suite: suite, timeout: 300)
  else
    test('managed touches on the plain path', program, depends: stack, suite: suite, timeout: 300,
         env: managed_env + {'DOORBELL_DEBUG': 'plain', 'DOORBELL_SOFT_RELEASE': '535'})
  endif
endforeach
