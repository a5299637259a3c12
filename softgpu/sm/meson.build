# The handlers are loops over 32 lanes, written for the vectoriser. No operation may be fused unless it says so.
sm_arguments = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math']
scheduler_arguments = []
if host_machine.cpu_family() == 'x86_64' and not meson.is_cross_build() and cc.run(
    'int main(void) { return !__builtin_cpu_supports("avx2"); }', name: 'AVX2').returncode() == 0
  sm_arguments += ['-mavx2', '-mfma', '-mbmi', '-mbmi2']
  scheduler_arguments += '-DSM_NEEDS_AVX2'
endif

sm_core_lib = static_library('sm-core',
  'address.c', 'atomic.c', 'barrier.c', 'bits.c', 'bulk.c', 'cluster.c', 'code.c', 'collective.c', 'control.c',
  'convert.c', 'double.c', 'half.c', 'integer.c', 'matrix.c', 'memory.c', 'move.c', 'pairs.c', 'paths.c', 'product.c', 'single.c',
  'surface.c', 'tensor_copy.c', 'texel.c', 'texture.c', 'transaction.c', 'warp.c', 'warpgroup.c', 'wave.c',
  c_args: sm_arguments + '-g1', override_options: ['optimization=3'], dependencies: [util_dep, sass_dep, m_dep])
sm_lib = static_library('sm', 'counts.c', 'fault.c', 'hazard.c', 'scheduler.c', c_args: scheduler_arguments, link_whole: sm_core_lib,
                        dependencies: [util_dep, sass_dep, m_dep])
sm_dep = declare_dependency(link_with: sm_lib, dependencies: [util_dep, sass_dep, m_dep])
