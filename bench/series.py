"""Plants and forecasts by `NARX()` with no arguments, beside the best known results.

Run as `python bench/series.py DATA [names]`, where DATA is a folder of these .npz files:

- a plant: `u_train`, `y_train`, `u_test`, `y_test`, and `n_init`, the true steps before a free run
- `m3_monthly`, `m3_quarterly`, `m3_yearly`: `train` (joined), `lengths`, `test`, `season`
- `taylor_demand`: a half-hourly `series`; `co2_weekly`: `series` and `dates`
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ncfast import NARX

# The free-run RMSE to beat, and the factor from the file's units to its own. The first three are
# from Champneys, Beintema, Tóth, Schoukens and Rogers (2024); the next three are reservoirpy's
# echo-state network, and the last is sysidentpy.
PLANTS = {
    "silverbox": (0.36, 1000),
    "cascaded_tanks": (0.396, 1),
    "emps": (5.17, 1000),
    "actuator": (0.705, 1),
    "drive": (0.749, 1),
    "ballbeam": (0.101, 1),
    "dryer": (0.074, 1),
}
# The MASE of statsforecast's AutoETS on every fifth series, and the frequency of the dates.
M3 = {"m3_monthly": (0.856, "MS"), "m3_quarterly": (1.097, "QS"), "m3_yearly": (2.721, "YS")}


def fit(seed, *data):
    """Return a model fitted on one thread, and the CPU seconds that it took."""
    start = time.process_time()
    model = NARX(random_state=seed, n_threads=1).fit(*data)
    return model, time.process_time() - start


def show(name, measure, error, peer, seconds, note=""):
    ratio = f"{error / peer:.3f} of {peer:g}"
    print(f"{name:22}{measure} {error:<8.4g}{ratio:17}{seconds:7.2f} s  {note}", flush=True)
    return error / peer


def describe(model):
    return (
        f"max_lag_={model.max_lag_} seasons_={model.seasons_} differences_={model.differences_} "
        f"hidden={model.hidden_layer_sizes_} {model.series_scaling_}"
    )


def plant(name, data, options):
    peer, factor = PLANTS[name]
    model, seconds = fit(options.seed, data["y_train"], data["u_train"])
    y, u, start = data["y_test"], data["u_test"], max(int(data["n_init"]), model.max_lag_)
    errors = model.forecast(len(y) - start, u[start:], y[:start], u[:start]) - y[start:]
    error = factor * np.sqrt(np.mean(errors**2))
    return {"plants": show(name, "RMSE", error, peer, seconds, describe(model))}


def competition(name, data, options):
    (peer, frequency), season, futures = M3[name], int(data["season"]), data["test"]
    pasts = [
        pd.Series(values, pd.date_range("1950", periods=len(values), freq=frequency))
        for values in np.split(data["train"], np.cumsum(data["lengths"])[:-1])
    ]
    judged = range(options.first, len(pasts), 5)

    def judge(label, models, seconds, note=""):
        errors, covered = [], []
        for model, i in zip(models, judged, strict=True):
            past, future = pasts[i].to_numpy(), futures[i]
            error = np.abs(model.forecast(len(future), y_past=past) - future).mean()
            errors.append(error / np.abs(past[season:] - past[:-season]).mean())
            low, high = model.forecast_interval(len(future), y_past=past).T
            covered.append((low <= future) & (future <= high))
        note = f"90% intervals cover {np.mean(covered):.1%} {note}"
        return show(f"{name} {label}", "MASE", np.mean(errors), peer, seconds, note)

    ratios = {}
    if options.only != "list":
        models, seconds = zip(*(fit(options.seed, pasts[i]) for i in judged), strict=True)
        ratios["M3, each series alone"] = judge("alone", models, sum(seconds))
    if options.only != "alone":
        model, seconds = fit(options.seed, pasts)
        ratios["M3, as lists"] = judge("as list", [model] * len(judged), seconds, describe(model))
    return ratios


def taylor_demand(name, data, options):
    """The last week, beside the week before."""
    values = data["series"]
    y = pd.Series(values, pd.date_range("2000-06-05", periods=len(values), freq="30min"))
    model, seconds = fit(options.seed, y[:-336])
    error = 100 * np.mean(np.abs(model.forecast(336) / y[-336:] - 1))
    show(name, "MAPE", error, 1.22, seconds, describe(model))
    return {}


def co2_weekly(name, data, options):
    """The last two years, beside 60 linear lags on the filled series."""
    y = pd.Series(data["series"], pd.DatetimeIndex(data["dates"]))
    model, seconds = fit(options.seed, y[:-104])
    error = np.sqrt(np.mean((model.forecast(104) - y[-104:]) ** 2))
    show(name, "RMSE", error, 0.69, seconds, describe(model))
    return {}


TASKS = (
    dict.fromkeys(PLANTS, plant)
    | dict.fromkeys(M3, competition)
    | {"taylor_demand": taylor_demand, "co2_weekly": co2_weekly}
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(TASKS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="of the M3 series; the peer's is 0")
    parser.add_argument("--only", choices=["alone", "list"], help="one way of fitting M3")
    options = parser.parse_args()
    groups = {}
    for name in options.names or TASKS:
        data = np.load(options.data / f"{name}.npz")
        for group, ratio in TASKS[name](name, data, options).items():
            groups.setdefault(group, []).append(ratio)
    for group, ratios in groups.items():
        mean = np.exp(np.mean(np.log(ratios)))
        print(f"{group}: geometric mean {mean:.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
