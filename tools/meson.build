stack_from_bindir = run_command(python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
                                get_option('prefix') / stack_dir, get_option('prefix') / get_option('bindir'),
                                check: true).stdout().strip()
# From a journal to a trace, with all that this needs. A fuzz target links them too.
trace_writer_sources = files('command.c', 'json.c', 'trace/output.c', 'trace/process.c', 'trace/stream_events.c',
                             'trace/summary.c', 'trace/thread_events.c', '../softgpu/chips.c')
doorbell_product = {
  'sources': trace_writer_sources + files('cache.c', 'check.c', 'code_file.c', 'compile.c', 'doctor.c', 'findings.c',
                                          'inspect.c', 'libraries.c', 'main.c', 'offload.c', 'run.c', 'selftest.c',
                                          'trace/command.c', 'watch.c'),
  'c_args': ['-DDOORBELL_VERSION="@0@"'.format(meson.project_version()),
             '-DSTACK_FROM_BINDIR="@0@"'.format(stack_from_bindir)],
  'dependencies': [loader_dep, kmd_dep, cc.find_library('supc++')],
}
# It runs in every process that `doorbell run` starts, beside any C library, so it links none and has no sanitizer.
audit_product = {
  'sources': files('audit/audit.c', 'audit/bare.c', 'audit/runtime_version.c', 'audit/search.c', 'audit/static_tls.c'),
  'include_directories': root_inc,
  'dependencies': cuda_headers_dep,
  'c_args': ['-ffreestanding', '-fno-stack-protector', '-fno-sanitize=all', '-fno-lto'],
  'link_args': ['-nostdlib', '-fno-sanitize=all'],
  'override_options': ['b_coverage=false'],
}
install_man('doorbell.1')
