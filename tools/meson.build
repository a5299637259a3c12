stack_from_bindir = run_command(python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
                                get_option('prefix') / stack_dir, get_option('prefix') / get_option('bindir'),
                                check: true).stdout().strip()
doorbell_product = {
  'sources': files('cache.c', 'code_file.c', 'command.c', 'compile.c', 'doctor.c', 'inspect.c', 'json.c',
                   'libraries.c', 'main.c', 'offload.c', 'run.c'),
  'c_args': ['-DDOORBELL_VERSION="@0@"'.format(meson.project_version()),
             '-DSTACK_FROM_BINDIR="@0@"'.format(stack_from_bindir)],
  'dependencies': [offline_dep, kmd_dep],
}
install_man('doorbell.1')
