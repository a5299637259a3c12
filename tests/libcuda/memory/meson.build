foreach name : ['advice', 'contexts', 'fork', 'graph_memory', 'pool', 'random_memory', 'remap', 'sharing', 'virtual']
  program = executable(name + '_test', name + '_test.c', link_with: libcuda,
                       dependencies: [cuda_headers_dep, util_dep, threads_dep])
  test(name, program, env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_MEMORY': '1G'}, depends: stack,
       suite: suite, timeout: 120)
  if name == 'graph_memory'
    test('graph memory on a full-sized GPU', program, env: soft_env, depends: stack, suite: suite, timeout: 120)
  elif name == 'sharing'
    test('sharing on release 535', program, env: soft_env + {'DOORBELL_SOFT_RELEASE': '535'}, depends: stack,
         suite: suite)
  endif
endforeach
