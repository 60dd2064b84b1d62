"""`mcbound completion`"""


def test_completion(mcbound):
    assert "complete -o nosort" in mcbound("completion bash").stdout
    request = {"_MCBOUND_COMPLETE": "bash_complete", "COMP_WORDS": "mcbound new birth-d", "COMP_CWORD": "2"}
    assert "plain,birth-death" in mcbound("", env=request, prog_name="mcbound").stdout


def test_parts_complete_after_a_comma(mcbound):
    request = {"_MCBOUND_COMPLETE": "bash_complete", "COMP_WORDS": "mcbound bound --only proof,re", "COMP_CWORD": "3"}
    assert mcbound("", env=request, prog_name="mcbound").stdout.split() == ["plain,proof,reach"]
