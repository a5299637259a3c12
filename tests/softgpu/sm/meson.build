sm_grids = executable('grids', 'grids.c', dependencies: sm_dep)
test('grids', sm_grids, suite: suite, timeout: 300)
test('grids on one worker', sm_grids, args: '--one-worker', suite: suite, timeout: 300)
test('grids with SSE2', sm_grids, env: {'GLIBC_TUNABLES': 'glibc.cpu.hwcaps=-AVX2'}, suite: suite, timeout: 300)

sm_gangs = executable('gangs', 'gangs.c', dependencies: sm_dep)
foreach level, hidden : {'the best vectors': '', 'AVX2': '-AVX512F', 'SSE2': '-AVX2'}
  test('gangs with ' + level, sm_gangs, env: {'GLIBC_TUNABLES': 'glibc.cpu.hwcaps=' + hidden}, suite: suite, timeout: 300)
endforeach

test('the host\'s floating-point modes',
     executable('host_modes', 'host_modes.c', link_with: libcuda, include_directories: root_inc,
                dependencies: [cuda_headers_dep, m_dep]),
     env: soft_env + {'CUDA_CACHE_DISABLE': '1'}, depends: stack, suite: suite)
