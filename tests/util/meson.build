test('range tree', executable('range_tree_test', 'range_tree_test.c', dependencies: util_dep), suite: suite)
test('host modes', executable('host_modes_test', 'host_modes_test.c', dependencies: util_dep), suite: suite)
test('ranges', executable('ranges_test', 'ranges_test.c', dependencies: util_dep), suite: suite)
