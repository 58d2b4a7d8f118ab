"""How many public URDFs pass `vtm-bullet check`, and are they read as Pinocchio reads them?

It takes the URDFs of example-robot-data and of pybullet_data (without random_urdfs). Each file that passes is
compared with Pinocchio, then loaded into PyBullet and read back. Needs the "test" extra.
"""

import argparse
import contextlib
import importlib.metadata
import io
import json
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pinocchio as pin
import pybullet_data

import vtm_bullet as vtm
from vtm_bullet._bullet.loading.readback import read_body
from vtm_bullet._bullet.quiet import p, silenced
from vtm_bullet._cli.main import main as command
from vtm_bullet._model.model import model_of, robot_of

FLOATING = vtm.Base(floating=True)


@dataclass
class Outcome:
    """One file's fate. An error is max|A - B| / max|B| of the floating-base mass matrix, if taken."""

    path: Path
    refusal: str = ""
    warnings: int = 0
    pinocchio: float | None = None
    pybullet: float | None = None
    note: str = ""


def collections() -> dict[str, list[Path]]:
    """Return the files of each collection."""
    listed = importlib.metadata.files("example-robot-data")
    shipped = Path(pybullet_data.getDataPath()).rglob("*.urdf")
    return {
        "example-robot-data": sorted(Path(file.locate()) for file in listed if file.suffix == ".urdf"),
        "pybullet_data": sorted(path for path in shipped if "random_urdfs" not in path.parts),
    }


def pinocchio_mass_matrix(path: Path, joints: tuple[str, ...], q: np.ndarray) -> np.ndarray | None:
    """Return Pinocchio's matrix in our order of joints, or None if it cannot read the file."""
    try:
        with silenced():
            model = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer(), "floating base")
    except ValueError:
        return None
    order = [*range(6), *(model.idx_vs[model.getJointId(name)] for name in joints)]
    motion = np.zeros(model.nv)
    motion[order[6:]] = q
    M = pin.crba(model, model.createData(), pin.integrate(model, pin.neutral(model), motion))
    return M[np.ix_(order, order)]


def difference(A: np.ndarray, B: np.ndarray) -> float:
    return float(np.abs(A - B).max() / (np.abs(B).max() or 1.0))


def survey(path: Path, client: int, *, meshes: bool) -> Outcome:
    """Check one file, and compare what was read."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = command(["check", str(path), "--json"])
    if status:
        return Outcome(path, refusal=err.getvalue().strip().replace(f"error: {path}", path.name))
    outcome = Outcome(path, warnings=len(json.loads(out.getvalue())["warnings"]))
    model = vtm.Model.from_urdf(path)
    q = np.random.default_rng(0).uniform(-1, 1, len(model.joints))
    M = model.mass_matrix(q, base=FLOATING)
    if (expected := pinocchio_mass_matrix(path, model.joints, q)) is not None:
        outcome.pinocchio = difference(M, expected)
    if not meshes:
        robot = robot_of(model)
        bare = tuple(replace(link, visuals=(), collisions=()) for link in robot.links)
        model = model_of(replace(robot, links=bare))
    try:
        with warnings.catch_warnings(record=True, action="always") as issued:
            body = vtm.load_urdf(model, fixed_base=False, client=client)
    except vtm.InputError as error:
        outcome.note = f"not loaded: {str(error).replace(str(path), path.name)}"
        return outcome
    if any("singular mass matrix" in str(each.message) for each in issued):
        outcome.note = f"singular as a floating body: {path.name}"
    else:
        outcome.pybullet = difference(read_body(body, client).in_bullet.mass_matrix(q, base=FLOATING), M)
    p.resetSimulation(physicsClientId=client)
    return outcome


def summary(outcomes: list[Outcome]) -> dict[str, float]:
    """Return the counts and the worst errors."""
    result = {"files": len(outcomes), "pass": sum(not each.refusal for each in outcomes)}
    result["with warnings"] = sum(each.warnings > 0 for each in outcomes)
    for peer in ("pinocchio", "pybullet"):
        errors = [getattr(each, peer) for each in outcomes if getattr(each, peer) is not None]
        result |= {f"compared with {peer}": len(errors), f"worst against {peer}": float(np.max(errors))}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meshes", action="store_true", help="load the shapes into PyBullet too (slow)")
    parser.add_argument("--json", action="store_true", help="print the counts as one JSON object")
    arguments = parser.parse_args()
    client = p.connect(p.DIRECT)
    results = {
        name: [survey(path, client, meshes=arguments.meshes) for path in paths]
        for name, paths in collections().items()
    }
    if arguments.json:
        print(json.dumps({name: summary(outcomes) for name, outcomes in results.items()}))
        return
    for name, outcomes in results.items():
        print(f"{name}: " + ", ".join(f"{key} {value:.3g}" for key, value in summary(outcomes).items()))
        for each in outcomes:
            if each.refusal or each.note:
                print(f"  refused: {each.refusal}" if each.refusal else f"  {each.note}")


if __name__ == "__main__":
    main()
