order = executable('order', 'generate.c', 'graphs.c', 'main.c', 'model.c', 'print.c', 'reduce.c', 'run.c', 'watchdog.c',
                   'work.c', link_with: libcuda, include_directories: root_inc,
                   dependencies: [cuda_headers_dep, dependency('threads')])

# A loaded machine must not pass for a blocked call.
foreach name, links : {'order': 'none', 'order with peer access': 'nvlink'}
  test(name, order, args: ['--count', '200', '--patience', '20000'], depends: stack, suite: suite, timeout: 300,
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_DELAY_SEED': '1', 'DOORBELL_SOFT_LINKS': links})
endforeach
test('order on the plain path', order, args: ['--count', '50', '--patience', '20000'], depends: stack, suite: suite,
     timeout: 300, env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_DELAY_SEED': '2', 'DOORBELL_DEBUG': 'plain'})
# Managed memory moves only while the process uses one device.
test('order with managed memory', order, args: ['--managed', '--devices', '1', '--count', '20', '--patience', '20000'],
     depends: stack, suite: suite, timeout: 300, env: soft_env + {'DOORBELL_SOFT_DELAY_SEED': '4'})
foreach gpu : other_gpus
  test('order on ' + gpu, order, args: ['--count', '10', '--patience', '20000'], depends: stack, suite: suite, timeout: 300,
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_DELAY_SEED': '3', 'DOORBELL_SOFT_MODEL': gpu})
endforeach

# The programs are right, so the checker must find nothing.
test('order under the checker', doorbell, depends: [stack, order], suite: suite, timeout: 300, env: soft_env,
     args: ['check', '--', order.full_path(), '--devices', '1', '--count', '60', '--patience', '20000'])
