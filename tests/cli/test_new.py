"""`mcbound new`"""

import json

import jsonschema
import yaml

from mcbound.cli.new import gallery


def test_new_prints_the_gallery_and_it_fits_the_schema(mcbound):
    validator = jsonschema.Draft202012Validator(json.loads(mcbound("schema").stdout))
    names = [line.split()[0] for line in mcbound("new").stdout.splitlines()]
    assert set(names) == gallery().keys() >= {"birth-death", "star", "metropolis-2d", "truncated-normal"}
    for name in names:
        validator.validate(yaml.safe_load(mcbound(f"new {name}").stdout))
    assert not validator.is_valid({"chian": {}})
    assert "did you mean star?" in mcbound("new stra").stderr
