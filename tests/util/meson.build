test('range tree', executable('range_tree_test', 'range_tree_test.c', dependencies: util_dep), suite: 'util')
