test('range tree', executable('range_tree_test', 'range_tree_test.c', dependencies: util_dep), suite: suite)
test('host modes', executable('host_modes_test', 'host_modes_test.c', dependencies: util_dep), suite: suite)
test('ranges', executable('ranges_test', 'ranges_test.c', dependencies: util_dep), suite: suite)
test('layers', python, args: [files('check_layers_test.py'), cc.cmd_array()], suite: suite, timeout: 120)
