import pytest

from tests.docs.pages import pages_with, run_python


@pytest.mark.parametrize("page", pages_with("python", "motrixlab"), ids=lambda page: page.name)
def test_examples(page, tmp_path):
    run_python(page, tmp_path, "motrixlab")
