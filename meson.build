project('doorbell', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0',
        default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized',
                          'pkgconfig.relocatable=true'])

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-Wshadow', '-Wstrict-prototypes',
                      '-Wmissing-prototypes', '-Wno-missing-field-initializers', language: 'c')
if get_option('b_sanitize').contains('undefined')
  add_project_arguments('-fno-sanitize-recover=undefined', language: 'c')
endif

# Private headers are included by their path from here, public ones by name.
root_inc = include_directories('.')
threads_dep = dependency('threads')
m_dep = cc.find_library('m')
stack_dir = get_option('libdir') / 'doorbell'

# Each folder is a library. What it may use is the table in check_layers.py.
foreach folder : ['include', 'util', 'journal', 'target', 'sass', 'image', 'cache', 'jit', 'kmd-interface', 'loader', 'libcuda',
                  'libcudart', 'libcupti', 'softgpu', 'nvml', 'tools']
  subdir(folder)
endforeach

# The products are linked here, so that the build folder holds them side by side as an installation does.
# Each `*_product` is a dictionary of keyword arguments.
libcuda = shared_library('cuda', soversion: '1', install: true, install_dir: stack_dir, kwargs: libcuda_product)
libcudart = {
  '13': shared_library('cudart', soversion: '13', install: true, install_dir: stack_dir,
                       kwargs: libcudart_products['13']),
  # Only the current release gets the link name libcudart.so.
  '12': shared_library('libcudart.so', name_prefix: '', name_suffix: '12', install: true, install_dir: stack_dir,
                       kwargs: libcudart_products['12']),
}
libcupti = {
  '13': shared_library('cupti', soversion: '13', install: true, install_dir: stack_dir, kwargs: libcupti_products['13']),
  '12': shared_library('libcupti.so', name_prefix: '', name_suffix: '12', install: true, install_dir: stack_dir,
                       kwargs: libcupti_products['12']),
}
softgpu = shared_library('softgpu', install: true, install_dir: stack_dir, kwargs: softgpu_product)
symbols = shared_library('softgpu-symbols', install: true, install_dir: stack_dir, kwargs: symbols_product)
audit = shared_library('doorbell-audit', install: true, install_dir: stack_dir, kwargs: audit_product)
doorbell = executable('doorbell', install: true, kwargs: doorbell_product)
stack = [libcuda, libcudart['13'], libcudart['12'], libcupti['13'], libcupti['12'], softgpu, symbols, nvml, nvidia_smi,
         audit, doorbell]
custom_target('layers', output: 'layers.stamp', depfile: 'layers.d',
              input: libcuda.extract_all_objects(recursive: false), build_by_default: true,
              command: [python, files('util/check_layers.py'), '@OUTPUT@', '@DEPFILE@', '@INPUT@'])
alias_target('stack', stack)

import('pkgconfig').generate(name: 'doorbell', description: 'An open CUDA driver and runtime', subdirs: 'doorbell',
                             libraries: ['-L${libdir}/doorbell', '-Wl,-rpath,${libdir}/doorbell', '-lcudart', '-lcuda'])

if get_option('wheel')
  subdir('packaging')
endif
foreach folder : get_option('tests') ? ['examples', 'tests', 'bench'] : []
  subdir(folder)
endforeach
