tools_helpers = [
  stack, vector_add, fatbin_by_hand, two_streams, without_userfault,
  cupti_callbacks,
  executable('traced', 'traced.c', dependencies: [cuda_headers_dep, util_dep], link_with: libcuda),
  executable('log_problems', 'log_problems.c', dependencies: kmd_dep),
  executable('cards', 'cards.c', dependencies: cuda_headers_dep, link_with: [libcuda, libcudart['13']]),
  shared_module('write_faults', 'write_faults.c', include_directories: root_inc,
                override_options: ['b_sanitize=none']),
  executable('pinned', 'pinned.c', dependencies: [cuda_headers_dep, dependency('dl')],
             link_with: [libcuda, libcudart['13']], link_args: '-Wl,--disable-new-dtags', pie: true),
]
tools_test = {
  'workdir': meson.current_source_dir(), 'depends': tools_helpers, 'timeout': 400,
  'env': {'BUILD': meson.project_build_root(), 'NVCC': nvcc.found() ? nvcc.full_path() : '',
          'SANITIZER': ':'.join(preload)},
}
foreach name : ['arguments', 'cards', 'doctor', 'inspect', 'loader', 'machine', 'outputs', 'run', 'selftest', 'toolkit',
                'trace']
  if name != 'toolkit' or nvcc.found()
    test('doorbell-' + name, python, args: ['-B', '-m', 'unittest', '-v', 'test_' + name], kwargs: tools_test,
         suite: name in ['loader', 'machine', 'run'] ? suite + 'no-sanitizer' : suite)
  else
    test('doorbell-' + name, skip, args: no_nvcc, suite: suite)
  endif
endforeach

fuzz_targets += {'journal': {
  'sources': files('fuzz_journal.c'),
  'dependencies': [journal_dep, image_dep, target_dep, cc.find_library('supc++')],
  'objects': doorbell.extract_objects(trace_writer_sources),
}}

test('patched entry points',
     executable('patched', 'patched.c', dependencies: [cuda_headers_dep, util_dep, dependency('dl')],
                link_with: [libcuda, libcudart['13']]),
     env: soft_env, depends: stack, suite: suite)

foreach gpu : other_gpus
  test('selftest on ' + gpu, doorbell, args: 'selftest', env: soft_env + {'DOORBELL_SOFT_MODEL': gpu}, depends: stack,
       suite: suite, timeout: 120)
endforeach
