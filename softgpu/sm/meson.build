# The handlers are loops over 32 lanes, written for the vectoriser. No operation may be fused unless it says so.
sm_arguments = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-stack-protector', '-g1']

# With sanitizers, the copies of each handler would take many minutes to compile.
sm_options = ['optimization=3']
if get_option('b_sanitize') != 'none' or get_option('optimization') == '0'
  sm_arguments += '-DSM_QUICK_BUILD'
  sm_options = ['optimization=1']
endif

# See levels.h. levels.c asks the CPU for the same features.
avx2_arguments = sm_arguments + ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2']
sm_levels = {
  'sse2': sm_arguments,
  'avx2': avx2_arguments,
  'avx512': avx2_arguments + ['-mavx512f', '-mavx512bw', '-mavx512cd', '-mavx512dq', '-mavx512vl',
                              '-mprefer-vector-width=512'],
}

sm_level_libs = []
foreach level, arguments : sm_levels
  sm_level_libs += static_library('sm-' + level,
    'atomic.c', 'barrier.c', 'bits.c', 'bulk.c', 'chain.c', 'collective.c', 'constant.c', 'control.c', 'convert.c',
    'double.c', 'fragments.c', 'gang.c', 'half.c', 'integer.c', 'matrix.c', 'memory.c', 'move.c', 'pairs.c', 'paths.c',
    'product.c', 'single.c', 'span.c', 'special_functions.c', 'surface.c', 'tensor_copy.c', 'texel.c', 'texture.c',
    'transaction.c', 'warpgroup.c',
    c_args: arguments, override_options: sm_options, dependencies: [util_dep, sass_dep, m_dep])
endforeach
sm_lib = static_library('sm',
  'address.c', 'cluster.c', 'code.c', 'counts.c', 'fault.c', 'hazard.c', 'history.c',
  'levels.c', 'scheduler.c', 'warp.c',
  link_whole: sm_level_libs, override_options: ['optimization=3'], dependencies: [util_dep, sass_dep, m_dep])
sm_dep = declare_dependency(link_with: sm_lib, dependencies: [util_dep, sass_dep, m_dep])
