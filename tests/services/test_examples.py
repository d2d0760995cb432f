"""The example tests that the guide points to, run as a user would run them."""

import shutil


def test_the_examples_pass(pytester, request):
    shutil.copytree(request.config.rootpath / "examples" / "services", pytester.path, dirs_exist_ok=True)
    pytester.runpytest_subprocess("-p", "no:xdist", "-p", "no:rerunfailures").assert_outcomes(passed=5)
