order = executable('order', 'generate.c', 'graphs.c', 'main.c', 'model.c', 'print.c', 'reduce.c', 'run.c', 'watchdog.c',
                   'work.c', link_with: libcuda, include_directories: root_inc,
                   dependencies: [cuda_headers_dep, dependency('threads')])
