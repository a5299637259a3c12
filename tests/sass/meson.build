hazard_source = files('../../softgpu/sm/hazard.c')
test('table', executable('test_table', 'test_table.c', dependencies: sass_dep), suite: suite)
test('hazard rules', executable('test_hazards', 'test_hazards.c', hazard_source, dependencies: sass_dep), suite: suite)

# tests/conformance/kernels runs these two on the corpus.
test_nvdisasm = ['nvdisasm', '--', files('test_nvdisasm.py')]
sass_walk = executable('walk', 'walk.c', hazard_source, dependencies: [sass_dep, dependency('libelf')])
sass_distances = executable('distances', 'distances.c', dependencies: [sass_dep, dependency('libelf')])

sass_disassemble = executable('disassemble', 'disassemble.c', dependencies: sass_dep)
random_words = executable('random_words', 'random_words.c', dependencies: sass_dep)
foreach gpu : ['75', '80', '86', '89', '90a', '100a', '103a', '120a']
  test('random words of sm_' + gpu, needs, args: [test_nvdisasm, sass_disassemble, gpu, 'random', random_words],
       suite: suite, timeout: 120)
endforeach
