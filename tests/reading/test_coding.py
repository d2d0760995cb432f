import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_leakage.tables import coding

cells = st.sampled_from(["", "a", "a\0", "é", "07", "7", "12345678", "123456789", "123456780"])


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.lists(cells, max_size=3)), st.integers(0, 2), st.integers(1, 9))
def test_codes_are_the_same_however_the_cells_are_held(batches, cached, waiting):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coding, "_CACHED_VALUES", cached)
        patch.setattr(coding, "_MAX_WAITING", waiting)
        coder = coding.Coder()
        for batch in batches:
            coder.extend(batch)
        codes, values = coder.finish()
    given_cells = [cell for batch in batches for cell in batch]
    assert values == list(dict.fromkeys(given_cells))
    assert [values[code] for code in codes] == given_cells
