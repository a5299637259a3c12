foreach name : ['captured_events', 'graph_test', 'large_graphs', 'lifetimes', 'nesting', 'networks', 'newer_graph_calls', 'random_graphs']
  program = executable(name, name + '.c', link_with: libcuda, dependencies: [cuda_headers_dep, util_dep])
  test(name, program, env: soft_env + {'DOORBELL_SOFT_GPUS': '2'}, depends: stack, suite: suite)
endforeach
