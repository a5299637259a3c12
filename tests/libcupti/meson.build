cupti_tests = {'dependencies': [cuda_headers_dep, util_dep], 'link_with': [libcuda, libcudart['13'], libcupti['13']]}
activities = executable('activities', 'activities.c', kwargs: cupti_tests)
foreach gpu : ['sm_90'] + gpu_of_each_qmd
  test('activities on ' + gpu, activities, env: soft_env + {'DOORBELL_SOFT_MODEL': gpu}, depends: stack, suite: suite)
endforeach
cupti_callbacks = executable('callbacks', 'callbacks.c', kwargs: cupti_tests)
test('callbacks', cupti_callbacks, env: soft_env, depends: stack, suite: suite)

foreach name, compiler : {'13': installed_nvcc, '12': installed_nvcc12, 'newest': installed_nvcc_newest}
  test('layouts of release ' + name, python, suite: suite,
       args: [files('layouts.py'), compiler.found() ? compiler.full_path() : '', libcupti[name == '12' ? '12' : '13'],
              cc.cmd_array()])
endforeach
