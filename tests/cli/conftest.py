import json

import pytest

from motrix_env_core.native.cli import main


@pytest.fixture
def command(capsys):
    def call(*words, status=0):
        assert main(list(map(str, words))) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed

    return call
