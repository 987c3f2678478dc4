"""Labels serve as indices and in one_hot, and never pass for numbers."""

import numpy as np
import pytest
import suffice

G, Y = np.array(["b", "a", "c", "a"]), np.arange(4.0)
USES = "g * 2; g @ y; einsum('i,i', g, y); bincount([0, 1, 0, 1], g); where(y > 1, g, y); g > 1.5; "
USES += "g.astype(float); asarray(g, float); column_stack([g, y]); maximum(g, y)"


@pytest.mark.parametrize("expression", USES.split("; "))
def test_labels_are_not_numbers(expression):
    with pytest.raises(TypeError, match="'g' holds labels"):
        suffice.evaluate(expression, g=G, y=Y)


def test_one_hot_has_a_column_for_each_label():
    f = suffice.jit("sum(y * (one_hot(g, 3) @ p))")
    p = np.array([1.0, 10.0, 100.0])
    assert f(y=Y, g=G, p=p) == 204
    with pytest.raises(ValueError, match="'g' has only 2 of one_hot's 3 labels"):
        f(y=Y[1:], g=G[1:], p=p)
    with pytest.raises(IndexError, match="'g' has 4 labels, but one_hot has room for only 3"):
        f.bind(y=Y, g=np.array(list("abcd")))

    model = f.bind(y=Y[:2], g=G[:2])
    model.update(y=Y[2:], g=G[2:])
    assert model(p) == 204
