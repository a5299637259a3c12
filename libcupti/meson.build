cupti_sources = files('activity.c', 'buffers.c', 'call_names.c', 'callbacks.c', 'convert.c', 'driver.c', 'nvtx.c',
                      'queries.c', 'results.c', 'unsupported.c')

libcupti_products = {}
foreach release, version : {'13': 130501, '12': 28}
  script = configure_file(input: 'versions.map.in', output: f'versions_@release@.map', configuration: {'RELEASE': release})
  libcupti_products += {release: {
    'sources': cupti_sources,
    'c_args': f'-DCUPTI_API_VERSION=@version@',
    'dependencies': [cuda_headers_dep, journal_dep, dependency('dl')],
    'link_depends': script,
    # Both releases can be in one process. The driver and NVTX keep pointers into the library, so it stays.
    'link_args': ['-Wl,--version-script=' + meson.current_build_dir() / f'versions_@release@.map',
                  '-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete'],
    'build_rpath': '$ORIGIN',
    'install_rpath': '$ORIGIN',
  }}
endforeach
