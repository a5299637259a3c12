sm_grids = executable('grids', 'grids.c', dependencies: sm_dep)
test('grids', sm_grids, suite: 'sm', timeout: 300)
test('grids on one worker', sm_grids, args: '--one-worker', suite: 'sm', timeout: 300)
