import pytest

from browser import Browser


@pytest.fixture(scope="module")
def page():
    with Browser() as browser:
        yield browser
