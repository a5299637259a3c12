test('printer', executable('printer', 'printer.c', '../../kmd-interface/push_print.c', dependencies: util_dep),
     suite: suite)

softgpu_client = static_library('softgpu_client', 'client.c', include_directories: root_inc)
softgpu_tests = {}
foreach name : ['module', 'engines', 'grids']
  softgpu_tests += {name: executable(name, name + '.c', link_with: softgpu_client,
                                     dependencies: [sass_dep, dependency('dl')])}
endforeach

module_releases = ['535', '545', '550', '555', '560', '565', '570', '575', '580', '590', '595', '610', '615']
foreach release : module_releases
  test('module ' + release, softgpu_tests['module'], depends: softgpu, suite: suite,
       env: soft_env + {'DOORBELL_SOFT_GPUS': '2', 'DOORBELL_SOFT_MEMORY': '64M', 'DOORBELL_SOFT_BAR1': '4M',
                        'DOORBELL_SOFT_RELEASE': release})
endforeach
foreach name : ['engines', 'grids']
  test(name, softgpu_tests[name], env: soft_env, depends: softgpu, suite: suite, timeout: 120)
endforeach
test('other processes', find_program('other_processes.sh'), env: soft_env, depends: softgpu, suite: suite)
