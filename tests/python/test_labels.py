"""Labels serve as indices and in one_hot, and never pass for numbers."""

import pickle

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


HOME, AWAY = np.array(["a", "b", "a", "c"]), np.array(["b", "c", "c", "a"])
MIXTURES = "g == h; g < h; y[where(y > 1, g, h)]; bincount(concatenate([g, h])); y[stack([g, h])]"


@pytest.mark.parametrize("expression", MIXTURES.split("; "))
def test_two_columns_of_labels_do_not_mix(expression):
    with pytest.raises(TypeError, match="'g' and 'h' each number their own labels"):
        suffice.evaluate(expression, g=HOME, h=AWAY, y=Y)


@pytest.mark.parametrize("expression", ["p[g] - p[h]", "(2 * p)[g] - p[h] - p[g]"])
def test_labels_that_index_one_axis_must_agree(expression):
    f, p = suffice.jit(expression), np.array([1.0, 10.0, 100.0])
    assert f(p=p, g=HOME, h=AWAY).tolist() == [-9, -90, -99, 99]
    with pytest.raises(ValueError, match="position 0 is 'a' in one and 'b' in the other"):
        f(p=p, g=HOME[:3], h=AWAY[:3])


def test_a_model_waits_for_its_labels_to_agree():
    f, p = suffice.jit("-sum((y - p[g] + p[h])**2) - sum(p**2)"), np.array([1.0, 10.0, 100.0])
    model = f.bind(y=Y[:3], g=HOME[:3], h=AWAY[:3])
    copy = pickle.loads(pickle.dumps(model))
    for use in (model, copy, model.value_and_grad, model.hessian, model.fit):
        with pytest.raises(ValueError, match="their labels differ"):
            use(p)
    with pytest.raises(ValueError, match="their labels differ"):
        model.conditional("p", p=p)
    model.update(y=Y[3:], g=HOME[3:], h=AWAY[3:])
    assert model(p) == pytest.approx(f(y=Y, p=p, g=HOME, h=AWAY), rel=1e-13)


def test_a_shared_scalar_does_not_make_two_axes_one():
    source = "from suffice import f64\ndef f(g, h, p: f64[2], q: f64[2], m):\n"
    f = suffice.jit(source + "    return (p - m)[g] + (q - m)[h]")
    g, h = np.array(["a", "b"]), np.array(["y", "x"])
    assert f(g, h, np.array([1.0, 2.0]), np.array([10.0, 20.0]), 1.0).tolist() == [19, 10]
