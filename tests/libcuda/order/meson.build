order = executable('order', 'generate.c', 'graphs.c', 'main.c', 'model.c', 'print.c', 'reduce.c', 'run.c', 'watchdog.c',
                   'work.c', link_with: libcuda, include_directories: root_inc,
                   dependencies: [cuda_headers_dep, dependency('threads')])

# A loaded machine must not pass for a blocked call.
foreach name, links : {'order': 'none', 'order with peer access': 'nvlink'}
  test(name, order, args: ['--count', '200', '--patience', '20000'], depends: stack, suite: suite, timeout: 300,
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_DELAY_SEED': '1', 'DOORBELL_SOFT_LINKS': links})
endforeach
