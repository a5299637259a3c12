test('rows', executable('rows', 'rows.c', dependencies: [kmd_dep, sass_dep]), suite: suite)
