# Of the C++ runtime it takes only the demangler, so that it brings no libstdc++ into a program that has its own.
symbols_product = {
  'sources': files('symbols.c'),
  'include_directories': root_inc,
  'dependencies': [dependency('libdw', version: '>=0.186'), dependency('libelf'), cc.find_library('supc++')],
  'link_args': '-Wl,--exclude-libs,ALL',
}
