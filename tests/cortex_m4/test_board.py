"""Generated C on a Cortex-M4 under qemu. `tools/release-check cortex_m4` runs this."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import ncfast

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

HERE = Path(__file__).parent
COMPILE = [
    *(
        "arm-none-eabi-gcc",
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wdouble-promotion",
        "-Werror",
        "-Os",
    ),
    *("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "--specs=nano.specs"),
    *("-nostartfiles", "-Wl,--gc-sections", "-T", HERE / "board.ld", HERE / "start.c"),
]
RUN = [
    "qemu-system-arm",
    "-M",
    "mps2-an386",
    "-nographic",
    "-nic",
    "none",
    "-semihosting",
    "-kernel",
]

X = np.random.default_rng(0).normal(3, 2, size=(60, 8)).astype(np.float32)
y = X[:, :3].argmax(axis=1)


def run_on_board(folder, model, wanted):
    """Whether the board gives these probabilities for the rows of X, and its sections' sizes."""
    steps = hasattr(model, "stream")
    (folder / "main.c").write_text(f"""{ncfast.to_c(model)}
        static const float x[] = {{{", ".join(map(str, X.ravel()))}}};
        static const float wanted[] = {{{", ".join(map(str, wanted.ravel()))}}};
        int passes(void) {{
          float out[model_n_outputs];
          {"model_state state; model_reset(&state);" if steps else ""}
          for (int i = 0; i < {len(X)}; ++i) {{
            {"model_step(&state, " if steps else "model_predict("}x + i * model_n_features, out);
            for (int k = 0; k < model_n_outputs; ++k)
              if (!(fabsf(out[k] - wanted[i * model_n_outputs + k]) < 1e-5f)) return 0;
          }}
          return 1;
        }}\n""")
    program = folder / "main.elf"
    subprocess.run([*COMPILE, folder / "main.c", "-lm", "-o", program], check=True)
    table = subprocess.check_output(["arm-none-eabi-size", "-A", program], text=True)
    sizes = {it.split()[0]: int(it.split()[1]) for it in table.splitlines() if it.startswith(".")}
    ran = subprocess.run([*RUN, program], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return ran.returncode == 0, sizes


@pytest.mark.parametrize("kind", ["MLP", "GRU"])
def test_right_within_four_kilobytes_of_code(tmp_path, kind):
    if kind == "MLP":
        model = ncfast.MLPClassifier((32, 16), activation="tanh", max_iter=20, random_state=0)
        wanted = model.fit(X, y).predict_proba(X)
    else:
        model = ncfast.RNNClassifier(cell="gru", hidden_size=16, max_iter=20, random_state=0)
        wanted = model.fit(X[None], y[None]).predict_proba(X[None])
    right, sizes = run_on_board(tmp_path, model, wanted)
    print(f"{kind}: {sizes['.text']} bytes of code, with start-up, the check and the C library's")
    assert right and sizes[".text"] <= 4096
    assert not run_on_board(tmp_path, model, wanted + 1e-3)[0]
