import pytest

from tfdebug.pipeline.graph import BuildError, Graph, GraphError, first_element


def first(*body):
    function = "\n    ".join(["def step(x):", *body])
    module = f"{function}\ndef make_dataset():\n    return tf.data.Dataset.range(3, 5).map(step)\n"
    return Graph(module, None, None).ask(first_element)


def test_code_that_needs_autograph_gets_it():
    assert first("if x > 2:", "    x = -x", "return {'x': x}")["x"].values == -3


def test_a_refused_graph_is_told_from_a_failed_run():
    with pytest.raises(BuildError, match="Cannot reshape"):
        first("return {'x': tf.reshape(x, [2])}")
    with pytest.raises(GraphError, match="division by zero") as raised:
        first("return {'x': x // (x - 3)}")
    assert not isinstance(raised.value, BuildError)
