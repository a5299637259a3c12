test('passes', executable('passes', 'passes.c', dependencies: jit_dep), suite: 'jit')
