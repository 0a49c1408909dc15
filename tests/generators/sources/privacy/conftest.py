import pytest

from taskmill.schemas.privacy import KEY_VARIABLE
from tests.generators.sources.privacy.firm import KEY


@pytest.fixture(autouse=True, scope="package")
def key():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(KEY_VARIABLE, KEY)
        yield
