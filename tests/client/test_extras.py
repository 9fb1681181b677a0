import sys

import pytest

import causalwire as cw
from causalwire import extras


@pytest.mark.parametrize(
    ("package", "python", "remedy"),
    [
        ("anndata", (3, 14), "pip install anndata"),
        ("anndata", (3, 15), "Install causalwire on Python 3.14"),
        ("openpyxl", (3, 15), "pip install openpyxl"),
    ],
)
def test_a_missing_library_has_a_remedy_that_works(monkeypatch, package, python, remedy):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, package, None)
        patch.setattr(sys, "version_info", python)
        with pytest.raises(cw.Error) as raised:
            extras.require(package)
    assert remedy in str(raised.value)
