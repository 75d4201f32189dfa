import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from graphst_jax import InputError, NonFiniteError, Term
from graphst_jax.runs.checkpoints import latest_checkpoint, load_checkpoint, save_checkpoint
from graphst_jax.training.loop import train
from graphst_jax.training.objective import amend, evaluate_terms
from graphst_jax.training.step import Trainer

KEY = jax.random.key(0)


class Notebook:
    def __init__(self):
        self.chunks, self.states = [], []
        self.log, self.save = self.chunks.append, self.states.append


def descend(objective, steps, recorder=None, rate=0.125, **options):
    """Gradient descent on a scalar that starts at 1; it is each term's record."""

    def losses(params, data, key):
        return evaluate_terms(objective, dict.fromkeys(objective), params["x"])

    trainer = Trainer(losses, objective, optax.sgd(rate))
    start = trainer.init({"x": jnp.ones((), jnp.float32)})
    return train(trainer, start, None, KEY, steps=steps, recorder=recorder, **options)


def test_takes_exactly_the_steps_asked_for_and_logs_each():
    notebook = Notebook()
    state, metrics = descend({"square": Term(jnp.square, 0.5)}, 47, notebook)
    np.testing.assert_allclose(state.params["x"], 0.875**47, rtol=1e-5)
    assert [line["step"] for line in metrics] == list(range(1, 48))
    assert metrics[1] == {"step": 2, "loss": 0.875**2 / 2, "square": 0.875**2}
    assert [line for chunk in notebook.chunks for line in chunk] == metrics
    assert [int(saved.step) for saved in notebook.states] == [*range(4, 47, 4), 47]


def test_chunks_of_many_lengths_share_one_compilation():
    traces, notebook = [], Notebook()
    descend({"square": Term(lambda x: traces.append(x) or x**2)}, 1234, notebook)
    lengths = set(map(len, notebook.chunks))
    assert len(lengths) > 2
    assert max(lengths) > 100
    assert len(traces) == 1


def test_the_bar_shows_the_terms(capsys):
    descend({"slide": Term(lambda x: x)}, 3, progress=True)
    out, err = capsys.readouterr()
    assert "3/3" in err
    assert "slide=0.75" in err
    assert not out


def test_a_non_finite_loss_is_named_and_never_saved():
    notebook = Notebook()
    objective = {
        "slide": Term(lambda x: x),
        "cliff": Term(lambda x: jnp.where(x > 0.3, 0, jnp.nan)),
    }
    with pytest.raises(NonFiniteError, match=r"^Loss term 'cliff' is not finite at step 7"):
        descend(objective, 40, notebook)
    assert [(int(s.step), float(s.params["x"])) for s in notebook.states] == [(4, 0.5)]
    assert notebook.chunks[-1][-1]["step"] == 6


def test_a_non_finite_gradient_is_traced_to_its_term():
    objective = {"slide": Term(lambda x: x), "kink": Term(lambda x: jnp.sqrt((x - 1) ** 2))}
    with pytest.raises(
        NonFiniteError, match="gradient of loss term 'kink' is not finite at step 1"
    ):
        descend(objective, 5)


def test_weights_that_overflow_in_the_last_step_are_not_returned():
    with pytest.raises(NonFiniteError, match="The update is not finite at step 1"):
        descend({"square": Term(jnp.square)}, 1, rate=3e38)


def test_amend_adds_replaces_and_drops():
    objective = {"a": Term(jnp.sin, 2), "b": Term(jnp.cos), "c": Term(jnp.exp)}
    amended = amend(objective, {"a": jnp.tan, "b": None, "d": Term(jnp.abs, 3)})
    assert amended == {"a": Term(jnp.tan, 1), "c": Term(jnp.exp, 1), "d": Term(jnp.abs, 3)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"z": None}, "No loss term 'z'"),
        ({"a": None}, "Every loss term"),
        ({"step": jnp.sin}, "name 'step'"),
        ({"b": 3}, "must be a function"),
        ({"b": Term(jnp.sin, np.nan)}, "finite weight"),
    ],
)
def test_amend_refuses(changes, message):
    with pytest.raises(InputError, match=message):
        amend({"a": Term(jnp.sin)}, changes)


def test_a_failed_save_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    state, _ = descend({"square": Term(jnp.square)}, 2)
    save_checkpoint(tmp_path, state)

    def fill_the_disk(file, **arrays):
        file.write(b"half a checkpoint")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save_checkpoint(tmp_path, state._replace(step=state.step + 1))
    assert load_checkpoint(latest_checkpoint(tmp_path), state) == state
    with pytest.raises(InputError, match="another model"):
        load_checkpoint(latest_checkpoint(tmp_path), state._replace(params={"x": np.ones(2)}))
