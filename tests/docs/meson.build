test('links and paths', python, args: files('links.py'), suite: suite)
