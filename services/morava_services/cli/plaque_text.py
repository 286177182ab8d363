"""The plaque commands' results, in words."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from morava_services.cli.terminal import plain

Summary = Mapping[str, Any]

_ERRORS = {
    "fit_error": "in sample",
    "held_out_error": "left out",
    "baseline_error": "predicting the others' mean",
    "mean_growth_error": "adding the others' mean growth",
    "no_growth_error": "predicting no growth",
}


def say(summary_json: str, as_json: bool, wording: Callable[[Summary], Iterator[str]]) -> None:
    print(summary_json if as_json else "\n".join(map(plain, wording(json.loads(summary_json)))))


def fit(summary: Summary) -> Iterator[str]:
    yield f"{summary['model']}: {summary['rows']} rows, with {summary['validation']}"
    yield from _coefficients(summary["coefficients"])
    yield f"Error, as the {summary['measure']}:"
    yield from (f"  {words:32}{summary[name]:.4g}" for name, words in _ERRORS.items() if name in summary)
    yield summary["verdict"]


def forecast(record: Summary) -> Iterator[str]:
    if "years" in record:
        what = f"stenosis {record['stenosis_pct']:.1f}% after {record['years']:.1f} years"
    else:
        what = f"plaque {record['plaque_pct']:.1f}%"
    band = f"{record['level']:.0%} band {record['low_pct']:.1f} to {record['high_pct']:.1f}"
    yield f"row {record['row']}: {what} ({band})"
    yield from (f"  {flag}" for flag in record["flags"])


def simulation(summary: Summary) -> Iterator[str]:
    yield f"{_title(summary)}: {summary['years'][-1]:.2f} years, at a Reynolds number of {summary['reynolds']:.0f}"
    yield from _sections(summary["sections"])
    yield f"Greatest stenosis: {summary['stenosis_max_pct']:.1f}% at {summary['stenosis_max_at_mm']:.1f} mm"
    yield f"Greatest growth: {summary['growth_max_pct']:.1f} points at {summary['growth_max_at_mm']:.1f} mm"


def calibration(result: Summary) -> Iterator[str]:
    verdicts = result["identifiability"]
    yield f"{_title(result)}: {result['evaluations']} simulations, {result['failed']} failed"
    yield from _sections(result["sections"])
    yield f"Error: {result['rms_error_pct']:.2f} points RMS; that of no growth is {result['no_growth_error_pct']:.2f}"
    yield from _coefficients(result["coefficients"], lambda name: _standing(verdicts.get(name)))
    yield (
        f"With measurements good to {result['noise_pct']:.2g} points, the data cannot determine "
        f"{len(result['undetermined'])} of the {len(verdicts)} coefficients: other values would fit as well. "
        f"Combinations of them that it does determine: {result['determined_combinations']}."
    )


def _standing(verdict: Summary | None) -> str:
    if verdict is None:
        return "fixed"
    words = {
        "determined": "determined",
        "confounded": f"undetermined: trades with {', '.join(verdict['trades_with']) or 'several others'}",
        "no effect": "undetermined: too little effect",
    }
    return words[verdict["status"]] + "; at a bound" * verdict["at_bound"]


def _coefficients(values: Mapping[str, float], remark: Callable[[str], str] = lambda _: "") -> Iterator[str]:
    yield "Coefficients:"
    width = max(map(len, values))
    yield from (f"  {name:{width}} {value:10.4g}  {remark(name)}".rstrip() for name, value in values.items())


def _sections(sections: Summary) -> Iterator[str]:
    columns = {
        "at (mm)": sections["position_mm"],
        "baseline %": sections["baseline_pct"],
        "simulated %": sections["simulated_pct"],
    }
    if sections["follow_up_pct"]:
        columns[f"measured % at {sections['years']:.2f} years"] = sections["follow_up_pct"]
    yield "  " + "  ".join(columns)
    for row in zip(*columns.values(), strict=True):
        yield "  " + "  ".join(f"{value:{len(name)}.1f}" for name, value in zip(columns, row, strict=True))


def _title(summary: Summary) -> str:
    return summary["name"] + " (synthetic)" * summary["synthetic"]
