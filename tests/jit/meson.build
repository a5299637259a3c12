test('passes', executable('passes', 'passes.c', dependencies: jit_dep), suite: 'jit')
test('ordering', executable('ordering', 'ordering.c', dependencies: jit_dep), suite: 'jit')
