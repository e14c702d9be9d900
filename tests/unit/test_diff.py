from hypothesis import given
from hypothesis import strategies as st

from loader.releases.contents import Contents, diff

POINTS = st.dictionaries(st.integers(0, 20) | st.integers(2**63 - 9, 2**63 - 1), st.integers(0, 2))


@given(POINTS, POINTS)
def test_applying_a_diff_gives_the_new_contents(old, new):
    change = diff(Contents.of(old.items()), Contents.of(new.items()))
    written = {i: d for (i, d), pending in zip(new.items(), change.pending, strict=True) if pending}
    assert {i: d for i, d in old.items() if i not in change.removed} | written == new
    assert not written.items() & old.items()
    assert (change.added, change.changed) == (len(new.keys() - old), len(written.keys() & old))
    assert (Contents.of(old.items()).digest() == Contents.of(reversed(new.items())).digest()) == (
        old == new
    )
