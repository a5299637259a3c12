foreach name : ['captured_events', 'full_memory', 'graph_test', 'large_graphs', 'lifetimes', 'nesting', 'networks', 'newer_graph_calls', 'random_graphs']
  program = executable(name, name + '.c', link_with: libcuda, dependencies: [cuda_headers_dep, util_dep])
  test(name, program, env: soft_env + {'DOORBELL_SOFT_GPUS': '2'}, depends: stack, suite: suite)
  if name in ['graph_test', 'networks'] # conditions lie elsewhere then
    test(name + ' on one GPU', program, env: soft_env, depends: stack, suite: suite)
  endif
  foreach gpu : name in ['graph_test', 'networks'] ? gpu_of_each_qmd : []
    test(f'@name@ on @gpu@', program, env: soft_env + {'DOORBELL_SOFT_MODEL': gpu}, depends: stack, suite: suite)
  endforeach
endforeach
