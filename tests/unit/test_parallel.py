from contextlib import closing

import pytest

from linker.errors import InputError
from linker.parallel import Workers
from linker.terminology.umls import parse_group


def test_results_keep_their_order_and_errors_their_class():
    with closing(Workers(2)) as pool:
        assert list(pool.map(abs, range(9))) == list(range(9))
        with pytest.raises(InputError, match="DISO"):
            pool.call(parse_group, "no such group")
        assert pool.call(parse_group, "diso") == "DISO"
