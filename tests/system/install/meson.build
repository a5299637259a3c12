# The last two build what is committed, not the files as they are now.
foreach name : ['few_tools', 'moved', 'package', 'clone']
  test(name, find_program(name + '.sh'), suite: suite, depends: stack, timeout: 900, priority: 1,
       args: [meson.project_source_root(), meson.project_build_root(), meson.project_version()])
endforeach
