test('rows', executable('rows', 'rows.c', dependencies: [kmd_dep, sass_dep]), suite: suite)
test('blocks without clusters',
     executable('lone_blocks', 'lone_blocks.c', link_with: libcuda, include_directories: root_inc,
                dependencies: cuda_headers_dep),
     env: soft_env, depends: stack, suite: suite)
