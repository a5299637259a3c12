test('release 0.1.0', find_program('released.sh'), args: [meson.project_source_root(), meson.project_build_root()],
     depends: stack, suite: suite + 'no-sanitizer', timeout: 120)
