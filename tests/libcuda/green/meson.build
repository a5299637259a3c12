green_test = {'depends': stack, 'suite': suite, 'timeout': 120}
partitions = executable('partitions', 'partitions.c', include_directories: root_inc, link_with: libcuda,
                        dependencies: [cuda_headers_dep, util_dep])
test('partitions', partitions, env: soft_env, kwargs: green_test)
foreach gpu : gpu_of_each_qmd
  test('partitions on ' + gpu, partitions, env: soft_env + {'DOORBELL_SOFT_MODEL': gpu}, kwargs: green_test)
endforeach

if not nvcc_newest.found()
  test('execution contexts', skip, args: no_nvcc_newest, suite: suite)
  subdir_done()
endif
foreach runtime, linking : {'the static': 'static', 'our': 'shared'}
  program = custom_target('execution_' + linking, input: 'execution.cu', output: 'execution_' + linking,
                          depend_files: require_header,
                          command: [nvcc_newest, '-arch=sm_90', '-rdc=true', '-cudart=' + linking,
                                    '-I', meson.project_source_root(), '@INPUT@', '-o', '@OUTPUT@'])
  test(f'execution contexts, on @runtime@ runtime', find_program('env'), args: program, env: soft_env, kwargs: green_test)
endforeach
