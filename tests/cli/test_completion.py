"""`mcbound completion`"""


def test_completion(mcbound):
    assert "complete -o nosort" in mcbound("completion bash").stdout
    request = {"_MCBOUND_COMPLETE": "bash_complete", "COMP_WORDS": "mcbound new birth-d", "COMP_CWORD": "2"}
    assert "plain,birth-death" in mcbound("", env=request, prog_name="mcbound").stdout
