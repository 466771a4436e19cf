"""Times zwrite beside its peers in one process and checks that all drew the same picture."""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from renderers import Embree, Llvmpipe, Renderer, Zwrite
from timing import best_pass
from workloads import STAND_INS, Workload, workloads

# The share of pixels that may differ from the peer's picture.
TOLERANCE = {"depth": 3e-4, "triangle_id": 2e-2, "color": 1e-2}


def differing(work: Workload, name: str, ours: np.ndarray, theirs: np.ndarray) -> float:
    if name == "depth":
        return float((np.abs(ours - theirs) > 1e-3 * np.maximum(ours, theirs)).mean())
    if name == "color":
        # Unsorted glass has only its alpha right. The peer averages samples after encoding, so its edges differ.
        channels = slice(3, 4) if work.alpha_mode == "blend" else slice(4)
        least_alpha, most_steps = (255, 40) if work.samples > 1 else (1, 12)
        compared = theirs[..., 3] >= least_alpha
        steps = np.abs(ours[compared].astype(int) - theirs[compared])[:, channels].max(1)
        return float((steps > most_steps).mean())
    return float((ours != theirs).mean())


def seconds_per_view(renderer: Renderer, work: Workload) -> float:
    views, start = len(work.cam_to_world), time.perf_counter()
    if work.mode == "cold":
        fresh = type(renderer)(work)
        fresh.view(0)
        elapsed = time.perf_counter() - start
        fresh.close()
        return elapsed
    if work.mode == "batch":
        renderer.batch()
    else:
        for index in range(views):
            if work.mode == "deform":
                renderer.deform(work.shapes[index])
            renderer.view(index)
    return (time.perf_counter() - start) / views


def measure(work: Workload, kinds: list[type[Renderer]], rounds: int) -> dict:
    """After a warm-up, each round gives every renderer a turn and keeps its best pass; the median round counts."""
    renderers = [kind(work) for kind in kinds if kind.handles(work)]
    warm_up = {renderer.name: seconds_per_view(renderer, work) for renderer in renderers}
    fastest_peer = min(seconds for name, seconds in warm_up.items() if name != "zwrite")
    times: dict[str, list[float]] = {renderer.name: [] for renderer in renderers}
    for _ in range(rounds):
        for renderer in renderers:
            if renderer.name != "zwrite" and times[renderer.name] and warm_up[renderer.name] > 8 * fastest_peer:
                continue  # too far behind the other peer to need another turn
            timed = partial(seconds_per_view, renderer, work)
            times[renderer.name].append(best_pass(timed, pause=0.03, duration=0.15))
    result = {"ms": {name: 1e3 * median(values) for name, values in times.items()}}
    ours, theirs = (r.decode(r.view(len(work.cam_to_world) - 1)) for r in (renderers[-1], renderers[-2]))
    result["differing"] = {name: differing(work, name, ours[name], theirs[name]) for name in work.outputs}
    result["right"] = all(share <= TOLERANCE[name] for name, share in result["differing"].items())
    result["ratio"] = min(ms for name, ms in result["ms"].items() if name != "zwrite") / result["ms"]["zwrite"]
    for renderer in renderers:
        renderer.close()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    parser.add_argument(
        "--mesh", action="append", default=[], metavar="ROLE=FILE", help=f"a file for one of {', '.join(STAND_INS)}"
    )
    parser.add_argument("--seed", type=int, default=1, help="chooses the viewpoints")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", type=Path, help="also write the results here")
    args = parser.parse_args()

    meshes = {role: Path(file) for role, file in (entry.split("=", 1) for entry in args.mesh)}
    available = workloads(meshes, args.seed)
    kinds = [Llvmpipe, Embree, Zwrite]
    results = {}
    print(f"{'ms a view':16}{'triangles':>10}" + "".join(f"{kind.name:>10}" for kind in kinds))
    for name in args.names or available:
        work = available[name]()
        result = results[name] = measure(work, kinds, args.rounds)
        cells = "".join(f"{result['ms'][k.name]:10.3f}" if k.name in result["ms"] else f"{'-':>10}" for k in kinds)
        verdict = f"{result['ratio']:7.1f}x" + ("" if result["right"] else f"  WRONG PICTURE {result['differing']}")
        print(f"{name:16}{len(work.faces) * len(work.poses):>10}{cells}{verdict}", flush=True)
    ratios = [result["ratio"] for result in results.values()]
    print(f"over the faster peer: geometric mean {geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
