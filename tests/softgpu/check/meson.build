if not nvcc.found()
  test('checker', skip, args: no_nvcc, suite: suite)
  subdir_done()
endif
checked_program = custom_target(output: 'bugs', input: ['bugs.cu', 'kernel_bugs.cuh', 'host_bugs.cuh'],
                                command: [nvcc, '-std=c++17', '-lineinfo', '-g', '-gencode', 'arch=compute_86,code=sm_86',
                                          '-gencode', 'arch=compute_90a,code=[sm_90a,compute_90a]',
                                          '@INPUT0@', '-o', '@OUTPUT@'])
foreach name : ['Sass', 'Ptx', 'Ampere', 'Command']
  test('checker, ' + name.to_lower(), python, args: ['-B', files('test_check.py'), name], suite: suite, timeout: 300,
       depends: [stack, checked_program],
       env: soft_env + {'DOORBELL': doorbell.full_path(), 'PROGRAM': checked_program.full_path()})
endforeach
