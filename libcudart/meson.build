runtime_sources = files(
  'array.c',
  'context.c',
  'copy.c',
  'driver.c',
  'errors.c',
  'execution.c',
  'graph.c',
  'launch.c',
  'layouts.c',
  'memory.c',
  'properties.c',
  'registry.c',
  'stream.c',
  'texture.c',
)

runtime_generator = files('generate.py')
runtime_lists = files('functions.txt', 'compiler.h', 'release_12.h', '../include/cuda_runtime_api.h')
runtime_renames = custom_target('renames.h', output: 'renames.h', depend_files: runtime_lists,
                                command: [python, runtime_generator, 'renames', '@OUTPUT@'])
runtime_coverage = [runtime_generator, 'coverage', meson.project_source_root() / 'docs/runtime-coverage.md']
run_target('update-runtime-coverage', command: [python, runtime_coverage])

libcudart_products = {}
foreach release, version : {'13': 13050, '12': 12090}
  generated = {}
  foreach what, extension : {'wrappers': 'c', 'version_script': 'map'}
    name = f'@what@_@release@.@extension@'
    generated += {what: custom_target(name, output: name, depend_files: runtime_lists,
                                      command: [python, runtime_generator, what, '@OUTPUT@', '--release', release])}
  endforeach
  libcudart_products += {release: {
    'sources': [runtime_sources, release == '12' ? files('release_12.c') : [], runtime_renames, generated['wrappers']],
    'include_directories': include_directories('.'),
    'c_args': [f'-DCUDART_VERSION=@version@', '-fno-semantic-interposition'],
    'dependencies': [cuda_headers_dep, util_dep, dependency('dl')],
    'link_depends': generated['version_script'],
    # Both releases can be in one process, each calling its own functions. Closing the library must not unload it,
    # since it holds contexts and exit handlers.
    'link_args': ['-Wl,--version-script=' + generated['version_script'].full_path(), '-Wl,-Bsymbolic-functions',
                  '-Wl,-z,nodelete'],
  }}
endforeach
