"""The command, as a process where that matters and in this one where it does not."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SMALL = ["--width=16", "--slots=2"]


def metrics_of(out):
    return list(map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines()))


def test_a_killed_and_resumed_run_equals_an_uninterrupted_one(tmp_path):
    script = ROOT / "experiments/pretrain_city.py"
    flags = [
        *SMALL,
        "--steps=60",
        "--block_nodes=32",
        "--loss=spread=examples.spread_loss:spread",
    ]

    def start(out):
        command = [sys.executable, script, *flags, f"--out={tmp_path / out}"]
        return subprocess.Popen(
            command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    with start("whole") as whole, start("cut") as cut:
        while cut.poll() is None and not list(tmp_path.glob("cut/checkpoints/step_*")):
            time.sleep(0.005)
        cut.kill()
        assert "whole/embeddings.npz" in whole.communicate()[0]
    assert not (tmp_path / "cut/embeddings.npz").exists()
    with (tmp_path / "cut/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 9')  # as if it had died in the middle of a line

    with start("cut") as resumed:
        assert "resuming from step " in resumed.communicate()[1]
    assert resumed.returncode == 0
    for name in ("metrics.jsonl", "embeddings.csv"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_example_files_train_with_no_column_flags(graphst, capsys):
    graphst("example", "--out=city", "--size=16")
    suggested = capsys.readouterr().out.splitlines()[-1].split()[1:]
    graphst(*suggested, "--steps=2", "--preset=paper", "--attack_steps=1")
    out, err = capsys.readouterr()
    assert "runs/example/embeddings.npz" in out
    assert "origin 'start_lon', 'start_lat'" in err
    assert np.load("runs/example/embeddings.npz")["embeddings"].shape == (16, 96)
    assert json.loads(Path("runs/example/config.json").read_text())["settings"]["features"] == "poi"


def test_a_loss_in_the_working_directory_is_part_of_the_run(graphst):
    Path("forked.py").write_text("def size(record):\n    return (record.clean**2).mean()\n")
    flags = ["pretrain", "--out=run", "--steps=2", *SMALL, "--loss=size=forked:size*3"]
    flags += [
        f"--loss={name}=off"
        for name in ("cross_view", "adversarial", "reconstruction", "information", "restore")
    ]
    graphst(*flags)
    line = metrics_of("run")[0]
    assert list(line) == ["step", "loss", "contrast", "size"]
    assert line["loss"] == pytest.approx(0.003 * line["contrast"] + 3 * line["size"])

    commented = 'def size(record):\n    """Why."""\n    return (record.clean ** 2).mean()  # new\n'
    Path("forked.py").write_text(commented)
    del sys.modules["forked"]
    graphst(*flags)

    Path("forked.py").write_text("def size(record):\n    return abs(record.clean).mean()\n")
    del sys.modules["forked"]
    with pytest.raises(SystemExit, match="losses: size differs"):
        graphst(*flags)


def test_a_non_finite_term_stops_the_run_and_keeps_the_checkpoint(graphst):
    Path("fuse.py").write_text(
        "import flax.linen as nn, jax.numpy as jnp\n"
        "class Fuse(nn.Module):\n"
        "    @nn.compact\n"
        "    def __call__(self, record):\n"
        "        length = self.param('length', nn.initializers.constant(4.5 * 5e-4), ())\n"
        "        return jnp.where(length > 0, length, jnp.nan)\n"
    )
    flags = ["--learning_rate=5e-4", "--loss=fuse=fuse:Fuse", "--loss=adversarial=off"]
    with pytest.raises(SystemExit, match="Loss term 'fuse' is not finite at step 6"):
        graphst("pretrain", "--out=run", "--steps=20", *SMALL, *flags)
    last = np.load(max(Path("run/checkpoints").iterdir()))
    assert last["step"] == 4
    assert all(np.isfinite(array).all() for array in last.values())
    assert not Path("run/embeddings.npz").exists()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--trips=nowhere.csv", "--trips: nowhere.csv does not exist"),
        ("--city=nowhere", "--city: nowhere is not a folder"),
        ("--city=.", "holds neither mob-adj.npy nor poi_dist.npy"),
        ("--city=.", "holds neither"),
        ("--preset=best", r"--preset=best: value should be one of <default\|paper\|multiview>"),
        ("--steps=many", "--steps=many"),
        ("--slots=0", "--slots must be a whole number of at least 1"),
        ("--stpes=3", "Unknown command line flag 'stpes'"),
        ("--region_id=zone", "--region_id does not apply to the built-in city"),
        ("--out=other", "--out is given more than once"),
        ("--seed=1 --seed 2", "--seed is given more than once"),
        (
            "--method=gae --temperature=0.2",
            "--temperature would have no effect, since --method=gae",
        ),
        ("--method=gae --loss=contrast=off", "--loss would have no effect"),
        ("--preset=paper --loss=adversarial=off --edge_budget=0.5", "no loss term uses the attack"),
        ("--empty=fill:shops", "--empty must be keep, fill"),
        ("--encoding=klingon", "--encoding"),
        ("february.csv", "Unexpected argument 'february.csv'"),
        ("--loss=contrast", "is neither NAME=module:function"),
        ("--loss=contrats=off", "No loss term 'contrats'"),
        ("--loss=mine=nowhere:loss", "cannot load nowhere:loss"),
        ("--loss=mine=math:sin*heavy", "weight must be a number"),
    ],
)
def test_a_mistake_ends_in_a_sentence_and_writes_nothing(graphst, flag, message):
    with pytest.raises(SystemExit, match=f"^Error: .*{message}"):
        graphst("pretrain", "--out=run", *flag.split())
    assert not Path("run").exists()


def test_help_needs_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "graphst_jax", "pretrain", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "--block_nodes" in result.stdout
    assert "jaxlib" not in result.stderr


def test_a_finished_run_is_known_without_jax_and_only_while_nothing_differs(graphst):
    graphst("example", "--out=city", "--size=16")
    flags = ["pretrain", "--city=city", "--out=run", "--steps=0", *SMALL]
    graphst(*flags)
    program = (
        "import sys; from graphst_jax.cli.main import main; main(); print('jax' in sys.modules)"
    )
    again = subprocess.check_output([sys.executable, "-c", program, *flags], text=True)
    assert again.startswith("This run is finished already")
    assert again.split()[-1] == "False"

    Path("run/report.html").unlink()
    graphst(*flags)
    assert Path("run/report.html").exists()
    with pytest.raises(SystemExit, match="seed is 0 there, 1 here"):
        graphst(*flags, "--seed=1")
    pois = Path("city/pois.csv")
    pois.write_text("".join(pois.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(SystemExit, match="pois differs"):
        graphst(*flags)
