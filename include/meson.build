# A location's `id` lies in an unnamed union, which would otherwise need braces of its own in every initialiser.
cuda_headers_dep = declare_dependency(include_directories: include_directories('.'), compile_args: '-Wno-missing-braces')

install_subdir('.', install_dir: get_option('includedir') / 'doorbell', strip_directory: true,
               exclude_files: ['meson.build'])

driver_headers = files(
  'cuda_driver/base.h',
  'cuda_driver/context.h',
  'cuda_driver/copy.h',
  'cuda_driver/device.h',
  'cuda_driver/driver.h',
  'cuda_driver/errors.h',
  'cuda_driver/graph.h',
  'cuda_driver/launch.h',
  'cuda_driver/memory.h',
  'cuda_driver/module.h',
  'cuda_driver/older.h',
  'cuda_driver/resources.h',
  'cuda_driver/stream.h',
  'cuda_driver/texture.h',
  'cuda_driver/uuid.h',
  'cuda_driver/versions.h',
  'cuda_driver/virtual_memory.h',
)
