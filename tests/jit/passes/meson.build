test('passes', executable('passes', 'passes.c', dependencies: jit_dep), suite: suite)
test('ordering', executable('ordering', 'ordering.c', dependencies: jit_dep), suite: suite)
